#pragma once

// A consumer checks a message's expiry as it claims it. The daemon also ends expired messages that
// nobody claims: the first to be published nudges it, and it polls until the queue is quiet.

#include "shm/census.hpp"

namespace warren::shm {

/// Stands for a TTL of 0: the message is for a consumer that is ready now. As consumers pull, one
/// that comes within `instant_grace` counts as that.
inline constexpr Time instantly{};
inline constexpr Duration instant_grace = std::chrono::milliseconds(50);

inline Time expiry_after(Duration ttl) noexcept {
  return ttl.count() == 0 ? instantly : deadline_after(ttl);
}

/// What a record says. It is odd for a message that is delivered instantly or never.
inline Time stamped_expiry(const Segment& queue, Time expiry) {
  const bool is_instant = expiry == instantly;
  if (is_instant) {
    expiry = Clock::now() + (count_consumers(queue) != 0 ? instant_grace : Duration());
  }
  return expiry == never ? never
                         : Time(Duration(((expiry.time_since_epoch().count() - 1) & ~1) +
                                         (is_instant ? 1 : 0)));
}

inline bool has_expired(Time stamped, State state) noexcept {
  return has_passed(stamped) || (stamped != never && stamped.time_since_epoch().count() % 2 != 0 &&
                                 state.has(State::redelivered));
}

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

/// Follows what may have brought a message that expires to the front.
inline void rewatch_expiry(const Segment& queue) noexcept {
  if (may_expire(queue)) {
    watch_expiry(queue);
  }
}

}  // namespace warren::shm
