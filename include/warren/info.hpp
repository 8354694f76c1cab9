#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>
#include <warren/options.hpp>

namespace warren {

/// Exact while the queue is at rest; under traffic the fields are read one after another.
struct QueueStats {
  std::uint64_t ready = 0;  ///< Unclaimed messages, those waiting for a retry included.
  std::uint64_t held = 0;   ///< Claimed and not yet settled.
  std::uint64_t consumers = 0;
  std::uint64_t bytes = 0;  ///< Memory committed for messages.
  std::uint64_t published = 0;
  std::uint64_t acked = 0;
  std::uint64_t requeued = 0;
  /// Purged, pushed out by `drop_oldest`, missed through `skip_full`, or a call past its deadline.
  std::uint64_t dropped = 0;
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
};

}  // namespace warren
