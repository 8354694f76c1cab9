#pragma once

// What the daemon does inside a queue. Each of these may be cut short by the daemon's own death and
// repeated by the next.

#include <cstdint>

#include "shm/block_pool.hpp"

namespace warren::shm {

/// Takes back all that a dead process had in the queue: lanes, chunks, pins and messages. Returns
/// how many messages were requeued.
std::size_t reap(Segment& queue, Seat dead);

/// Rings every sleeper if any message is unclaimed.
void wake_if_ready(Segment& queue);

/// Closes the lanes that are drained, so that their blocks can go and readers skip them.
void close_idle_lanes(Segment& queue);

/// Gives back memory that the queue is not using. True if a later call may give back more.
bool shrink(Segment& queue, BlockPool::Trim which);

/// For a queue that is closed: frees what none of its clients holds.
void dissolve(Segment& queue);

}  // namespace warren::shm
