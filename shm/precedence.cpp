#include "shm/precedence.hpp"

#include "shm/census.hpp"
#include "shm/fail.hpp"
#include "shm/sleepers.hpp"

namespace warren::shm {

namespace {

// The queue's word is 0, or a seniority above a bit that says that its consumer is exclusive.
constexpr std::uint64_t is_exclusive = 1;

bool is_single_active(const Segment& queue) {
  return queue.header().single_active.load(relaxed) != 0;
}

void refuse_if_reserved(const Segment& queue) {
  if ((queue.header().lead.load(acquire) & is_exclusive) != 0) {
    fail(Errc::denied, "queue {:?} has an exclusive consumer; consume once that one has gone",
         queue.name());
  }
}

void reserve_for(const Segment& queue, Seniority seniority) {
  if (is_single_active(queue)) {
    fail(Errc::denied,
         "queue {:?} is single_active, so it has no exclusive consumer; leave `exclusive` unset",
         queue.name());
  }
  std::uint64_t nobody = 0;
  // An attempt that is bound to fail keeps nobody out meanwhile.
  const bool taken = count_consumers(queue) == 0 &&
                     queue.header().lead.compare_exchange_strong(
                         nobody, raw(seniority) << 1 | is_exclusive, acq_rel, relaxed);
  full_fence();  // Pairs with admit: it sees this word, or this sees its role.
  if (!taken || count_consumers(queue) != 0) {
    fail(Errc::denied,
         "queue {:?} has a consumer, so it cannot have an exclusive one; close that one first",
         queue.name());
  }
}

}  // namespace

void admit(Segment& queue, Slot& slot, Role role, Seniority seniority, bool exclusive) {
  slot.seniority.store(raw(seniority), relaxed);
  if (role == Role::consumer) {
    exclusive ? reserve_for(queue, seniority) : refuse_if_reserved(queue);
  }
  slot.role.store(role, release);
  if (role == Role::consumer && !exclusive) {
    full_fence();  // Pairs with reserve_for.
    refuse_if_reserved(queue);
  }
}

Role dismiss(Segment& queue, Slot& slot) {
  if (slot.role.load(relaxed) == Role::consumer) {
    mark_used(queue);
  }
  const Role role = slot.role.exchange(Role::none, acq_rel);
  if (role == Role::consumer && queue.header().expires.load(relaxed) != Duration::max().count()) {
    queue.board().nudge(Nudge::deleted, queue.id());
  }
  // The seniority outlasts the role, so the reaper repeats this for an owner that died halfway.
  if (const std::uint64_t seniority = slot.seniority.load(relaxed);
      seniority != 0 && role != Role::worker) {
    Atomic<std::uint64_t>& lead = queue.header().lead;
    if (std::uint64_t word = lead.load(relaxed); word >> 1 == seniority) {
      lead.compare_exchange_strong(word, 0, acq_rel, relaxed);
    }
    if (is_single_active(queue)) {
      wake_all(queue);
    }
  }
  slot.seniority.store(0, relaxed);
  return role;
}

bool stands_by(const Segment& queue, const Slot& slot) noexcept {
  const std::uint64_t seniority = slot.seniority.load(relaxed);
  return is_single_active(queue) && seniority != 0 &&
         queue.header().lead.load(acquire) >> 1 != seniority;
}

void take_turn(Segment& queue, const Slot& slot) {
  std::uint64_t nobody = 0;
  if (!is_single_active(queue) || slot.role.load(relaxed) != Role::consumer ||
      queue.header().lead.load(acquire) != nobody) {
    return;
  }
  const std::uint64_t seniority = slot.seniority.load(relaxed);
  for (std::uint32_t index = queue.slots_used(); index-- > 0;) {
    const Slot& other = queue.slot(index);
    if (other.role.load(acquire) == Role::consumer && other.seniority.load(relaxed) < seniority) {
      return;
    }
  }
  if (queue.header().lead.compare_exchange_strong(nobody, seniority << 1, acq_rel, relaxed)) {
    // Wakers have passed over the marks of this consumer and its workers, which must leave new
    // ones.
    wake_all(queue);
  }
}

}  // namespace warren::shm
