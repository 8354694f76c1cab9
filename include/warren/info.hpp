#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>
#include <warren/options.hpp>

namespace warren {

/// Exact while the queue is at rest; under traffic the fields are read one after another.
struct QueueStats {
  /// Unclaimed messages, with those that wait for a retry or for their move as dead letters.
  std::uint64_t ready = 0;
  std::uint64_t held = 0;  ///< Claimed and not yet settled.
  std::uint64_t consumers = 0;
  std::uint64_t bytes = 0;  ///< Memory committed for messages.
  std::uint64_t published = 0;
  std::uint64_t acked = 0;
  std::uint64_t requeued = 0;
  /// Purged, pushed out by `drop_oldest`, missed through `skip_full`, a call past its deadline, or
  /// expired or rejected with nowhere to go.
  std::uint64_t dropped = 0;
  std::uint64_t expired = 0;  ///< Each is also dropped or dead-lettered.
  std::uint64_t dead_lettered = 0;
  std::uint64_t dead = 0;  ///< Those of `ready` that wait for their move as dead letters.
};

/// A copy of a message that is still in its queue.
struct Message {
  enum class Standing : std::uint8_t {
    ready,
    held,
    delayed,  ///< Waiting for a retry.
    dead,     ///< Waiting for its move to the dead letters.
  };

  Standing standing = Standing::ready;
  std::string body;
  std::string key;
  std::string exchange;
  std::string correlation_id;
  std::string reply_to;
  std::string content_type;
  Table headers;
  bool redelivered = false;
  unsigned attempt = 1;
  std::optional<std::uint8_t> priority{};
  std::vector<std::string> more_keys{};
};

struct QueueInfo {
  std::string name;
  QueueOptions options;  ///< Those that some declaration has set.
  QueueStats stats;
};

struct Binding {
  /// What the destination is.
  enum class Kind : std::uint8_t {
    queue,
    exchange,
    alternate,  ///< No binding, but a step that `Inspector::explain` shows.
  };

  std::string exchange;
  std::string destination;
  std::string key;
  Kind kind = Kind::queue;
  Table arguments{};  ///< Sorted by name.

  bool operator==(const Binding&) const = default;
};

/// What an exchange was declared as.
struct ExchangeDefinition {
  ExchangeType type = ExchangeType::direct;
  ExchangeOptions options{};  ///< Those that some declaration has set.

  bool operator==(const ExchangeDefinition&) const = default;
};

struct ExchangeInfo {
  std::string name;
  ExchangeType type = ExchangeType::direct;
  std::uint64_t bindings = 0;
  std::uint64_t unroutable = 0;  ///< Publishes that matched no queue.
  ExchangeOptions options{};     ///< Those that some declaration has set.
};

struct BrokerStatus {
  std::filesystem::path dir;
  std::string version;
  std::int64_t pid = 0;  ///< The daemon's, in its own namespace.
  std::uint64_t clients = 0;
  std::uint64_t queues = 0;
  std::uint64_t exchanges = 0;
  std::uint64_t bindings = 0;
  std::uint64_t memory_bytes = 0;  ///< What the queues' files take.
  std::uint64_t memory_limit = 0;
  std::string data{};  ///< The journal's directory, as the daemon sees it.
  /// The URLs at which the daemon also serves.
  std::vector<std::string> listeners{};
};

}  // namespace warren
