#pragma once

// A consumer checks a message's expiry as it claims it. The daemon also ends expired messages that
// nobody claims: the first to be published nudges it, and it polls until the queue is quiet.

#include "shm/segment.hpp"

namespace warren::shm {

/// Follows the commit of a message that expires.
inline void watch_expiry(const Segment& queue) noexcept {
  full_fence();  // Pairs with unwatch_expiry.
  Atomic<std::uint64_t>& watch = queue.header().expiry_watch;
  // The nudge comes first, so that a producer which is stopped here leaves it to the next.
  if (std::uint64_t seen = watch.load(relaxed); seen % 2 == 0) {
    queue.board().nudge(Nudge::expiring, queue.id());
    watch.compare_exchange_strong(seen, seen + 1, relaxed, relaxed);
  }
}

/// For the daemon, before its last look.
inline void unwatch_expiry(const Segment& queue) noexcept {
  Atomic<std::uint64_t>& watch = queue.header().expiry_watch;
  watch.store((watch.load(relaxed) | 1) + 1, relaxed);
  full_fence();  // Pairs with watch_expiry.
}

/// Whether it has ever had a message that expires.
inline bool may_expire(const Segment& queue) noexcept {
  return queue.header().expiry_watch.load(relaxed) != 0;
}

}  // namespace warren::shm
