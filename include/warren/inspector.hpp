#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <warren/info.hpp>

namespace warren {

/// What one client has in one queue.
struct Holding {
  std::string queue;
  std::uint64_t consumers = 0;
  std::uint64_t held = 0;  ///< Claimed and not yet settled.
  /// Changes whenever the client settles a message here. Its value means nothing else.
  std::uint64_t progress = 0;
};

struct ClientInfo {
  std::uint64_t id = 0;  ///< Never given to another client of this broker.
  std::int64_t pid = 0;  ///< In the daemon's namespace; 0 if it has none there.
  std::string name;
  /// False if it has died, and no daemon has yet given back what it held.
  bool alive = true;
  /// The queues that it consumes from or holds messages of, sorted by name.
  std::vector<Holding> holdings;
};

/// A broker at one look. Under traffic its counters are read one after another.
struct Snapshot {
  std::chrono::steady_clock::time_point time;
  /// Whether a daemon has the directory. Attached clients carry on without one.
  bool daemon_running = false;
  std::uint64_t memory_bytes = 0;  ///< An estimate of what all queues take.
  std::uint64_t memory_limit = 0;
  std::uint64_t bindings = 0;
  /// Changes with any queue, exchange or binding, and with a reset.
  std::uint64_t generation = 0;
  std::vector<QueueInfo> queues;        ///< Sorted by name.
  std::vector<std::string> damaged;     ///< Those of `queues` whose counters cannot be read.
  std::vector<ExchangeInfo> exchanges;  ///< Sorted by name, without "".
  std::vector<ClientInfo> clients;      ///< Oldest first.
};

/// A view of a broker that only reads its shared memory: it is no client, needs no daemon and costs
/// the message path nothing. For one thread at a time. It is part of `warren::broker`.
///
/// Queues stay mapped between looks, so a deleted queue's memory is kept until the next look.
/// Where the directory holds no broker, each call is `Errc::no_broker`; it follows a reset.
class Inspector {
 public:
  /// An empty path means `default_dir()`.
  explicit Inspector(const std::filesystem::path& dir = {});
  Inspector(Inspector&&) noexcept;
  Inspector& operator=(Inspector&&) noexcept;
  ~Inspector();

  std::filesystem::path dir() const;

  /// With a name, it reads no queue but that one.
  Snapshot look(std::optional<std::string_view> queue = {});
  /// The bindings of every exchange but "", sorted by exchange, kind, destination and key.
  std::vector<Binding> bindings();
  /// The bindings and alternates that such a message would follow. They come by exchange, in the
  /// order in which the message reaches those, and then sorted as above.
  std::vector<Binding> explain(std::string_view exchange, std::string_view key,
                               const Headers& headers = {},
                               std::span<const std::string_view> more_keys = {});

 private:
  class View;
  View& view();

  std::filesystem::path dir_;
  std::unique_ptr<View> view_;
};

}  // namespace warren
