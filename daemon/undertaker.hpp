#pragma once

#include <map>

#include "daemon/agenda.hpp"
#include "daemon/queue_store.hpp"

namespace warren::daemon {

/// Ends the expired messages that nobody claims, and moves dead letters. With nothing to watch it
/// has no timer.
class Undertaker {
 public:
  Undertaker(const Topology& topology, QueueStore& queues, const Log& log) noexcept
      : topology_(topology), queues_(queues), log_(log) {}

  /// These answer nudges.
  void expect_dead(shm::QueueId id, shm::Time now);
  void expect_expiry(shm::QueueId id, shm::Time now);
  /// For a queue whose nudges may have been missed.
  void consider(shm::Segment& queue, shm::Time now);
  /// For a queue that is about to go: moves the dead letters that can be moved.
  void clear_out(shm::Segment& queue);

  /// Does what is due, and returns when the next thing is.
  shm::Time step(shm::Time now);

 private:
  struct Watch {
    /// Looks for dead letters go on until this time.
    shm::Time dead_until{};
    /// The wait for room among the dead letters, if they have none.
    shm::Duration patience{};
    bool expires = false;
    /// The sum of the queue's publishes and claims at the last look, unless a nudge came since.
    std::optional<std::uint64_t> traffic{};
    shm::Time quiet_since{};
    /// The soonest that a queue with priorities is ranked again.
    shm::Time ranks_at{};
  };

  /// These return when the next look is due.
  shm::Time expire(shm::Segment& queue, Watch& watch, shm::Time now) const;
  shm::Time move_dead(shm::Segment& queue, Watch& watch, shm::Time now);

  const Topology& topology_;
  QueueStore& queues_;
  const Log& log_;
  std::map<shm::QueueId, Watch> watches_;
  Agenda agenda_;
};

}  // namespace warren::daemon
