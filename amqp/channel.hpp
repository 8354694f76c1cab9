#pragma once

#include <memory>

#include "amqp/session.hpp"

namespace warren::amqp {

/// One channel number of a connection: its opening and closing, and the frames that wait while it
/// does. Other channels go on meanwhile, and so do its own acks if it waits for room.
class Channel final : Conversation::Owner {
 public:
  class Owner {
   public:
    /// Closes the connection.
    virtual void fail(const ProtocolError& error, MethodId cause) = 0;
    /// A channel has got on with what was waiting.
    virtual void on_progress() = 0;
    /// For the log.
    virtual const std::string& name() const = 0;

   protected:
    ~Owner() = default;
  };

  Channel(Channel::Owner& owner, Peer& peer, std::uint16_t number)
      : owner_(owner), peer_(peer), number_(number), charge_(peer.read_ahead_bytes) {}

  void receive(const Frame& frame);
  /// Goes on with the frames that have waited, as far as it can.
  void resume();
  /// Ends the session without a word, and drops those frames.
  void shut();

  /// For a client that has gone: lets go of all but what it still has to publish.
  void abandon();

  /// Whether it has yet to finish with some frame.
  bool is_busy() const noexcept { return !backlog_.empty() || is_waiting(); }
  bool is_blocked() const noexcept { return session_ && session_->conversation().is_blocked(); }

 private:
  bool is_waiting() const noexcept { return session_ && session_->conversation().is_waiting(); }
  bool may_overtake(MethodId method) const;
  void let_verdicts_overtake();
  void carry_on(MethodId cause, const Task& step) override;
  void handle(const Frame& frame);
  void handle_state(const Frame& frame, MethodId method);
  void fail(MethodId cause);

  Channel::Owner& owner_;
  Peer& peer_;
  std::uint16_t number_;
  /// Null unless it is open.
  std::unique_ptr<Session> session_;
  /// It has sent `channel.close`, and ignores everything but the answer.
  bool is_closing_ = false;
  Buffer backlog_;
  std::size_t backlog_done_ = 0;
  /// The backlog has a method that changes what a later ack means.
  bool is_fenced_ = false;
  /// It has acks that came during some other wait than one for room.
  bool has_early_verdicts_ = false;
  Charge charge_;
};

}  // namespace warren::amqp
