#pragma once

#include <optional>
#include <string>

#include "amqp/codec/frame.hpp"
#include "amqp/codec/properties.hpp"
#include "shm/file.hpp"

namespace warren::amqp {

template <class Method>
std::string frame_of(std::uint16_t channel, const Method& method) {
  Buffer out;
  put_method(out, channel, method);
  return std::string(out.view());
}

std::string frame_of(const Frame& frame);
std::string header_frame(std::uint16_t channel, std::uint64_t body_bytes,
                         const Properties& properties = {});
/// All the frames of a publish to the default exchange.
std::string publish_frames(std::uint16_t channel, std::string_view queue, std::string_view body,
                           const Properties& properties = {});

/// A client that sends whatever bytes it is told to, to a port of this host's loopback. It throws
/// if what it waits for does not come.
class WirePeer {
 public:
  struct Terms {
    std::string user = "guest";
    std::uint16_t heartbeat = 0;
    std::uint16_t channel_max = 2047;
    std::uint32_t frame_max = 131072;
  };

  explicit WirePeer(std::uint16_t port);
  /// Has logged in, and opened the connection and channel 1.
  static WirePeer open(std::uint16_t port);

  /// Sends all up to `connection.start-ok`.
  void greet(const Terms& terms);
  /// Sends the rest, up to `connection.open`.
  void tune(const Terms& terms);

  void write(std::string_view bytes);
  /// Writes what the socket takes without waiting for longer than `wait_ms`, and returns how much.
  std::size_t write_some(std::string_view bytes, int wait_ms);
  template <class Method>
  void send(std::uint16_t channel, const Method& method) {
    write(frame_of(channel, method));
  }
  void end_output();

  /// The next frame, or nothing at the end of the stream. It lasts until the next.
  std::optional<Frame> next();
  /// The next frame but for heartbeats, which must be this method.
  template <class Method>
  Method expect() {
    return expect_frame(Method::id).template as<Method>();
  }
  template <class Answer, class Method>
  Answer call(std::uint16_t channel, const Method& method) {
    send(channel, method);
    return expect<Answer>();
  }
  /// The body of the message whose method has just been read.
  std::string body();
  /// Those of that message.
  const std::string& properties() const noexcept { return properties_; }
  /// All bytes until the end of the stream.
  std::string rest();

 private:
  Frame expect_frame(MethodId method);
  bool fill();

  shm::File socket_;
  std::string input_;
  std::size_t used_ = 0;
  std::string properties_;
};

}  // namespace warren::amqp
