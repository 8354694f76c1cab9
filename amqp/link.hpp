#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "amqp/codec/frame.hpp"
#include "amqp/io/socket.hpp"

namespace warren::amqp {

/// A socket with its buffers and heartbeats. It reads as much as is there, and writes once for all
/// that an event has produced.
class Link : public std::enable_shared_from_this<Link> {
 public:
  class Owner {
   public:
    virtual bool wants_input() const = 0;
    /// Takes what it can use off the front. The rest is offered again with more, or on `resume`.
    virtual void on_input(std::string_view& input) = 0;
    /// Output that had piled up has gone.
    virtual void on_room() = 0;
    /// The socket is closed, and nothing else will be called.
    virtual void on_closed(std::string_view reason) = 0;

   protected:
    ~Owner() = default;
  };

  Link(Loop& loop, std::unique_ptr<Socket> socket, Owner& owner);

  const Socket& socket() const noexcept { return *socket_; }
  void start();
  /// Goes on with the input, once the owner wants it again.
  void resume();
  /// Sends heartbeats, and closes the socket if the peer is silent for two such intervals.
  void beat(std::chrono::seconds interval);

  /// For appending frames.
  Buffer& output() {
    if (!will_flush_) {
      schedule_flush();
    }
    return pending_;
  }
  template <class Method>
  void send(std::uint16_t channel, const Method& method) {
    put_method(output(), channel, method);
  }
  /// Whether what is sent may still arrive.
  bool is_open() const noexcept { return owner_ != nullptr && !has_failed_; }
  /// Whether deliveries may be added.
  bool has_room() const noexcept {
    return pending_.size() < delivery_bytes && !is_writing_much() && is_open();
  }
  /// Whether the peer has left so many answers unread that it gets no more.
  bool is_stuffed() const noexcept { return pending_.size() >= answer_bytes && owner_ != nullptr; }

  /// Sends what is pending and then the end of the stream, and discards input until the peer's.
  void finish();
  /// Closes the socket now, and calls nobody.
  void close();

 private:
  static constexpr std::size_t delivery_bytes = std::size_t{512} << 10;
  /// Above the largest message of the default limits, so that one delivery stops no acks.
  static constexpr std::size_t answer_bytes = std::size_t{32} << 20;

  /// So a peer that does not read has one large message in memory, and not two.
  bool is_writing_much() const noexcept { return writing_.size() >= 4 * delivery_bytes; }
  void read();
  void note_read(std::size_t bytes);
  void read_next();
  void offer_input();
  void schedule_flush();
  void flush();
  void tick(std::chrono::seconds interval);
  void lose(std::string_view reason);

  Loop& loop_;
  std::unique_ptr<Socket> socket_;
  Owner* owner_;
  Timer heart_;
  Timer pause_;
  Buffer input_;
  Buffer pending_;
  Buffer writing_;
  std::size_t read_bytes_;
  std::chrono::steady_clock::time_point read_since_;
  /// Reads in a row that had hardly to wait, with nothing written in between.
  unsigned streak_ = 0;
  unsigned silent_ticks_ = 0;
  bool has_written_ = false;
  bool has_failed_ = false;
  bool is_reading_ = false;
  /// The last read left some input in the socket.
  bool is_behind_ = false;
  bool will_resume_ = false;
  bool will_flush_ = false;
  bool is_finishing_ = false;
};

}  // namespace warren::amqp
