#pragma once

#include <cstdint>
#include <filesystem>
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
  std::vector<std::pair<std::string, std::string>> headers;
  bool redelivered = false;
  unsigned attempt = 1;
};

struct QueueInfo {
  std::string name;
  QueueOptions options;  ///< Those that some declaration has set.
  QueueStats stats;
};

struct Binding {
  std::string exchange;
  std::string queue;
  std::string key;

  bool operator==(const Binding&) const = default;
};

struct ExchangeInfo {
  std::string name;
  ExchangeType type = ExchangeType::direct;
  std::uint64_t bindings = 0;
  std::uint64_t unroutable = 0;  ///< Publishes that matched no queue.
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
};

}  // namespace warren
