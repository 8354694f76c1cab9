#pragma once

// `max_messages` and `max_ready_bytes`, which count the messages that wait for a consumer.
//
// The bytes are one sum, kept only in a queue that has that cap. A kill can leave it off by a
// message, so a producer that finds the queue empty sets it right. For that, a producer adds while
// its lane says `reserved`, a requeue after it is counted, and a claim subtracts before it is.

#include <cstdint>

#include "shm/block_pool.hpp"

namespace warren::shm {

inline bool is_weighed(const Segment& queue) noexcept {
  return queue.header().max_ready_bytes.load(relaxed) != no_cap;
}
inline bool is_capped(const Segment& queue) noexcept {
  return queue.header().max_messages.load(relaxed) != no_cap || is_weighed(queue);
}

/// The sum is signed, below a count of its changes, so that two which cancel out still show.
inline constexpr unsigned weight_bits = 42;

inline void add_weight(const Segment& queue, std::int64_t bytes) noexcept {
  queue.header().ready_bytes.fetch_add(bytes + (std::uint64_t{1} << weight_bits), acq_rel);
}

/// For a lane's owner, whose next record has `number` and a body of `bytes`. If there is room, the
/// message counts against the caps from now on; the caller takes `weight` back unless it commits.
Room take_place(const Segment& queue, Lane& lane, std::uint64_t number, std::int64_t bytes,
                bool obeys, std::int64_t& weight);

bool has_too_many(const Segment& queue);
bool has_too_much(const Segment& queue) noexcept;

/// For the daemon, when a queue that may have messages gets `max_ready_bytes`.
void weigh_backlog(Segment& queue);

}  // namespace warren::shm
