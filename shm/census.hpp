#pragma once

// What the counters of a queue's lanes and slots add up to. Each counter has one writer, so
// counting costs the message path no locked instruction.

#include <cstdint>
#include <vector>
#include <warren/info.hpp>

#include "shm/segment.hpp"

namespace warren::shm {

/// Claimed through this slot and not yet settled.
std::uint64_t held_by(const Slot& slot) noexcept;

/// Unclaimed messages. Under traffic it errs on the high side.
std::uint64_t count_ready(const Segment& queue);

/// The same without the dead ones.
std::uint64_t count_waiting(const Segment& queue);

/// Messages that producers are about to commit to a queue with a cap.
std::uint64_t count_reserved(const Segment& queue);

/// Changes whenever a message is finished with.
std::uint64_t count_finished(const Segment& queue);
/// Changes whenever that does, and also with an ack that leaves the body in place.
std::uint64_t count_endings(const Segment& queue);

std::uint64_t count_consumers(const Segment& queue);

/// Whether it has had consumers, and has none now.
bool is_deserted(const Segment& queue);

/// When its last consumer left, or it was last marked as used; `never` while it has consumers.
Time unused_since(const Segment& queue);

std::vector<Seat> consumer_seats(const Segment& queue);

struct SeatHolding {
  Seat seat;
  std::uint64_t consumers = 0;
  std::uint64_t held = 0;
  std::uint64_t settled = 0;  ///< Over all the owners that its slots have had.
};

/// One for each seat that consumes from the queue or holds any of its messages.
std::vector<SeatHolding> holdings_of(const Segment& queue);

QueueStats stats_of(const Segment& queue);

}  // namespace warren::shm
