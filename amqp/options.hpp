#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include <warren/broker.hpp>

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming): Boost's name
}

namespace warren::amqp {

struct Login;

struct Endpoint {
  /// An IP address.
  std::string host = "127.0.0.1";
  /// 0 takes any port that is free.
  std::uint16_t port = 5672;
  /// Null for plain TCP.
  std::shared_ptr<boost::asio::ssl::context> tls{};
};

struct Limits {
  /// Open connections, each of which is a client of the broker. As many again may be logging in.
  std::size_t connections = 2048;
  /// Channels of one connection.
  std::uint16_t channels = 2047;
  /// The largest body.
  std::size_t message_bytes = std::size_t{16} << 20;
  /// What one connection may have in unfinished messages and open transactions.
  std::size_t connection_bytes = std::size_t{256} << 20;
  /// How far a connection is read past a publish that waits for room, to find its acks.
  std::size_t read_ahead_bytes = std::size_t{32} << 20;
  /// Each of the last two for all connections together. A connection's first MiB is exempt.
  std::size_t total_bytes = std::size_t{1} << 30;
  /// The process's memory mappings, past which no connection takes up another queue; 0 is three
  /// quarters of `vm.max_map_count`.
  std::size_t mappings = 0;
  /// From accepting a socket until `connection.open`, and from `connection.close` until its answer.
  std::chrono::milliseconds handshake = std::chrono::seconds(10);
  /// How long a delivery may stay unacked before its channel is closed; 0 is for ever.
  std::chrono::milliseconds consumer_timeout = std::chrono::minutes(30);
  /// The heartbeat that is proposed to clients.
  std::chrono::seconds heartbeat{60};
};

struct ListenerOptions {
  std::vector<Endpoint> endpoints{};
  std::string virtual_host = "/";
  /// Returns nothing to admit the peer, or else the reason, which is logged and not sent. It is
  /// called on several threads at once. Unset admits nobody.
  std::function<std::optional<std::string>(const Login&)> refuse_login{};
  /// Whether that will take long. Such logins wait for one another, and hold up nothing else.
  std::function<bool(const Login&)> is_slow_login{};
  /// Called on the listener's thread.
  std::function<void(LogLevel, std::string_view)> log{};
  Limits limits{};
};

}  // namespace warren::amqp
