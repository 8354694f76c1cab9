#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "amqp/io/loop.hpp"
#include "amqp/options.hpp"

namespace warren::amqp {

/// A TCP connection, with or without TLS. It has one read and one write under way at most, and it
/// and their buffers must last until those are done.
class Socket {
 public:
  using Done = std::function<void(std::error_code, std::size_t bytes)>;

  virtual ~Socket() = default;

  /// Comes first, and shakes hands if there is TLS.
  virtual void begin(Done done) = 0;
  /// Reads at least one byte.
  virtual void read(std::span<char> room, Done done) = 0;
  /// Writes every byte.
  virtual void write(std::string_view bytes, Done done) = 0;
  /// While muted, input that arrives wakes nobody.
  virtual void mute(bool muted) = 0;
  virtual void end_output() = 0;
  virtual void close() = 0;

  /// The far end, such as "127.0.0.1:40112".
  virtual std::string peer_name() const = 0;
  /// For this socket's two ends.
  virtual std::shared_ptr<const Login> login(std::string user, std::string password) const = 0;
};

/// Makes one connection. With TLS, the server's certificate must be for the endpoint's host, which
/// may be a name.
class Dialer {
 public:
  /// The socket is null if that failed.
  using Done = std::function<void(std::unique_ptr<Socket>, const std::string& failure)>;

  Dialer(Loop& loop, const Endpoint& endpoint, Done done);
  Dialer(Dialer&&) = delete;
  /// Gives up, if it has not finished.
  ~Dialer();

 private:
  class State;
  std::shared_ptr<State> state_;
};

class Acceptor {
 public:
  using OnSocket = std::function<void(std::unique_ptr<Socket>)>;

  /// Takes the port.
  Acceptor(Loop& loop, const Endpoint& endpoint);
  Acceptor(Acceptor&&) = delete;
  ~Acceptor();

  std::uint16_t port() const noexcept;
  /// The loop must have stopped for good before this is destroyed.
  void start(OnSocket on_socket);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace warren::amqp
