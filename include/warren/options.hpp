#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <warren/error.hpp>
#include <warren/headers.hpp>
#include <warren/timeout.hpp>

namespace warren {

enum class Wait : std::uint8_t {
  adaptive,  ///< Spin while that pays, then sleep.
  spin,      ///< Never sleep; takes a whole core.
  sleep,     ///< Sleep at once.
};

enum class Dispatch : std::uint8_t {
  fair,         ///< Take the next message when ready for it.
  round_robin,  ///< Be dealt messages in rotation, oldest consumer first.
};

enum class Overflow : std::uint8_t {
  block,        ///< `publish` waits for room until its timeout, then throws `Errc::full`.
  reject,       ///< `publish` throws `Errc::full` at once.
  drop_oldest,  ///< The oldest unclaimed messages make room, and are counted as dropped.
  skip,         ///< The queue misses what does not fit and counts it, so it holds up no publisher.
};

enum class Ack : std::uint8_t {
  manual,      ///< A message comes back unless it is acked.
  on_receive,  ///< A message never comes back; its view stays valid while the `Delivery` lives.
};

enum class ExchangeType : std::uint8_t { direct, fanout, topic };

std::string_view to_string(Overflow overflow) noexcept;
std::string_view to_string(ExchangeType type) noexcept;

/// `$WARREN_DIR`; or else the system service's `/run/warren`, if it admits this process; or else
/// `/dev/shm/warren-<uid>`.
std::filesystem::path default_dir();

struct ConnectOptions {
  /// The broker's directory; empty means `default_dir()`.
  std::filesystem::path dir{};
  /// What logs and errors call this client; empty means the program's name.
  std::string name{};
  /// How long calls wait for the daemon, for room in a queue and for a reply.
  Timeout timeout = std::chrono::seconds(5);
  Wait wait = Wait::adaptive;
  /// Told of failures that have no caller to throw to; by default a line goes to stderr. For
  /// `Errc::handler`, `std::current_exception()` is what the handler threw.
  std::function<void(const Error&)> on_error{};
};

/// Where a queue's dead letters go. A plain name is that of a queue.
struct DeadLetter {
  DeadLetter() = default;
  template <std::convertible_to<std::string_view> Name>
  DeadLetter(const Name& queue) : name(std::string_view(queue)) {}
  /// Each is routed by its original key.
  static DeadLetter exchange(std::string_view name) {
    DeadLetter target(name);
    target.is_exchange = true;
    return target;
  }

  std::string name;
  bool is_exchange = false;

  bool operator==(const DeadLetter&) const = default;
};

/// An unset option is no opinion: it agrees with whatever other declarations say.
struct QueueOptions {
  /// The queue, its messages and its bindings outlast a reboot.
  std::optional<bool> durable{};
  /// Only the declaring client consumes, and the queue goes with its last handle or consumer.
  std::optional<bool> exclusive{};
  /// The queue goes with its last consumer.
  std::optional<bool> auto_delete{};
  /// `block` by default.
  std::optional<Overflow> overflow{};
  /// The room for unacked messages, and the largest body; 256 MiB by default.
  std::optional<std::size_t> max_bytes{};
  /// The most unclaimed messages; no cap by default.
  std::optional<std::size_t> max_messages{};
  /// How long after its publish a message may be delivered; for ever by default.
  std::optional<Timeout> ttl{};
  /// A message that has failed this often becomes a dead letter; 20 by default, and 0 is never.
  std::optional<std::size_t> max_attempts{};
  /// The wait before a first retry, 100 ms by default. It doubles with each failure, up to 30 s.
  std::optional<Timeout> retry_delay{};
  /// The queue `<name>.dead` by default. If this is set, expired messages go there too.
  std::optional<DeadLetter> dead_letter{};
  /// Commit `max_bytes` of memory now and keep it.
  std::optional<bool> preallocate{};

  bool operator==(const QueueOptions&) const = default;
};

struct ConsumeOptions {
  Dispatch dispatch = Dispatch::fair;
  /// The most unsettled messages that the consumer holds; 0 is no cap.
  std::size_t prefetch = 0;
  Ack ack = Ack::manual;
  /// For handlers: above 1, that many threads call the handler at once.
  std::size_t concurrency = 1;
  /// Unset means the client's.
  std::optional<Wait> wait{};
};

struct PublishOptions {
  std::string_view correlation_id{};
  /// The name of the queue that `Delivery::reply` publishes to.
  std::string_view reply_to{};
  std::string_view content_type{};
  Headers headers{};
  /// How long the message may be delivered for. If its queue has a `ttl` too, the shorter holds.
  Timeout ttl{};
  /// Reaching no queue is `Errc::unroutable`.
  bool mandatory = false;
  /// How long to wait for room.
  Timeout timeout{};
  /// A full queue misses the message and counts it as dropped; the others get it.
  bool skip_full = false;
};

}  // namespace warren
