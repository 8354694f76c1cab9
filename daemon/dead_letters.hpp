#pragma once

#include <optional>
#include <string>

#include "daemon/queue_store.hpp"

namespace warren::daemon {

struct MoveOutcome {
  std::size_t moved = 0;
  /// It stopped so that the daemon can do other things.
  bool unfinished = false;
  /// Why the next one cannot be moved for now.
  std::optional<std::string> obstacle{};
};

/// Copies some of a queue's dead records to where its dead letters go, and only then ends them.
MoveOutcome move_dead_letters(shm::Segment& queue, const Topology::Queue& declared,
                              QueueStore& queues);

}  // namespace warren::daemon
