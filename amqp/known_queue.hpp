#pragma once

#include <optional>
#include <warren/client.hpp>

#include "amqp/queue_declaration.hpp"

namespace warren::amqp {

struct KnownQueue {
  explicit KnownQueue(Queue handle) : queue(std::move(handle)), traits(queue.options()) {}

  Queue queue;
  QueueTraits traits;
};

/// Finds a queue on a connection's behalf. It asks the daemon, so it is for a worker's thread.
struct QueueLookup {
  /// Whoever it belongs to.
  std::optional<Queue> find_any() const;
  /// Refuses a queue that is exclusive to another connection.
  std::optional<Queue> find() const;
  /// Refuses a missing one too.
  Queue require() const;
  [[noreturn]] void refuse_locked() const;

  Client client;
  std::string name;
  /// For errors.
  std::string description;
  /// The connection's exclusive queue of that name, which may have been deleted since.
  std::optional<Queue> own;
};

// Anybody may delete a queue at any moment.
std::optional<QueueOptions> options_unless_deleted(const Queue& queue);
/// All 0 if it is.
QueueStats stats_unless_deleted(const Queue& queue);
inline bool is_deleted(const Queue& queue) { return !options_unless_deleted(queue); }

/// A count as a method carries it.
std::uint32_t as_count(std::uint64_t count);
/// The ready messages as AMQP counts them.
std::uint32_t message_count(const QueueStats& stats);

}  // namespace warren::amqp
