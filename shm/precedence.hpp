#pragma once

// Exclusive and single active consumers. Each consumer draws a number, which its workers share, and
// one word of the header names the one that leads. An exclusive consumer takes that word as it
// joins. In a `single_active` queue the oldest takes it when it is free, and the others stand by.

#include <cstdint>

#include "shm/segment.hpp"

namespace warren::shm {

/// Lower is older. A reader with none is no consumer, and never stands by.
enum class Seniority : std::uint64_t { none };

inline Seniority draw_seniority(const Segment& queue) noexcept {
  return Seniority(queue.header().seniorities.fetch_add(1, relaxed) + 1);
}

/// Gives a slot its role. If that fails, with `Errc::denied` as a rule, `dismiss` must follow.
void admit(Segment& queue, Slot& slot, Role role, Seniority seniority, bool exclusive);
/// Takes a slot's role, and returns it. For the slot's owner, or the daemon after its death.
Role dismiss(Segment& queue, Slot& slot);

/// Whether the slot's consumer gets no messages for now.
bool stands_by(const Segment& queue, const Slot& slot) noexcept;
/// Has the slot's consumer lead if its turn has come, which is a change that readers notice.
void take_turn(Segment& queue, const Slot& slot);

/// Restarts the time after which a queue `expires`.
inline void mark_used(const Segment& queue) noexcept {
  queue.header().used_at.store(Clock::now().time_since_epoch().count(), release);
}

}  // namespace warren::shm
