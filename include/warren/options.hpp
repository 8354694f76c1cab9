#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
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
  dead_letter,  ///< Like `reject`, and what is refused becomes a dead letter.
};

enum class Ack : std::uint8_t {
  manual,      ///< A message comes back unless it is acked.
  on_receive,  ///< A message never comes back; its view stays valid while the `Delivery` lives.
};

enum class ExchangeType : std::uint8_t { direct, fanout, topic, headers };

/// Which of a binding's headers a message must have, under a headers exchange. Names that start
/// with `x-` count only in the last two.
enum class Match : std::uint8_t { all, any, all_with_x, any_with_x };

/// As the argument `x-match` has it, such as "all-with-x".
std::string_view to_string(Match match) noexcept;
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
  /// Each is routed by `key`, or else by its original keys.
  static DeadLetter exchange(std::string_view name, std::optional<std::string_view> key = {}) {
    DeadLetter target(name);
    target.is_exchange = true;
    target.key = key;
    return target;
  }
  /// They are dropped, and counted.
  static DeadLetter none() { return {}; }

  std::string name;
  bool is_exchange = false;
  std::optional<std::string> key;
  /// Drop one that reaches no queue or only full ones. By default it is kept.
  bool may_drop = false;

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
  /// Higher priorities are delivered first, and any above this, at most 255, rank as this.
  std::optional<std::size_t> max_priority{};
  /// Only the oldest consumer gets messages; the others stand by.
  std::optional<bool> single_active{};
  /// The queue goes once it has had no consumer, `get` or declaration for this long.
  std::optional<Timeout> expires{};
  /// The most bytes in the bodies of unclaimed messages; no cap by default.
  std::optional<std::size_t> max_ready_bytes{};
  /// Text of up to 1 KiB that the broker keeps with the queue, and compares like any option.
  std::optional<std::string> label{};

  bool operator==(const QueueOptions&) const = default;
};

/// A queue that does not meet a condition stays, and removing it is `Errc::conflict`.
struct RemoveOptions {
  /// It has no consumer.
  bool if_unused = false;
  /// It has no ready message. Held ones do not count.
  bool if_empty = false;
};

/// As for a queue, an unset option is no opinion.
struct ExchangeOptions {
  /// The exchange outlasts a reboot even if no durable queue is bound to it.
  std::optional<bool> durable{};
  /// The exchange goes with its last binding.
  std::optional<bool> auto_delete{};
  /// Only other exchanges and dead letters reach it; a publish is `Errc::denied`.
  std::optional<bool> internal{};
  /// The exchange that gets the messages which match none of this one's bindings.
  std::optional<std::string> alternate{};

  bool operator==(const ExchangeOptions&) const = default;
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
  /// The queue has no other consumer for as long as it has this one.
  bool exclusive = false;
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
  /// Matters in a queue with `max_priority`, where none ranks as 0.
  std::optional<std::uint8_t> priority{};
  /// Further routing keys, for an exchange. A queue that several of them reach gets one copy.
  std::span<const std::string_view> more_keys{};
  /// Like `skip_full`, but only for a queue whose overflow policy refuses the message at a cap.
  bool skip_refused = false;
};

}  // namespace warren
