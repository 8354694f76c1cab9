#include "shm/pin.hpp"

#include "shm/fail.hpp"

namespace warren::shm {

namespace {

std::uint32_t take_slot(Segment& queue) {
  const Seat seat = queue.board().seat();
  if (seat == Seat::daemon) {
    return daemon_slot;
  }
  for (std::uint32_t index = first_client_slot; index < max_slots; ++index) {
    if (index >= queue.slots_used()) {
      if (!commit(&queue.slot(index), sizeof(Slot)) ||
          !commit(&queue.mark(index), sizeof(std::uint64_t))) {
        errno = ENOSPC;
        fail_errno("cannot add a consumer to queue {:?}", queue.name());
      }
      std::uint32_t used = index;
      queue.header().slots_used.compare_exchange_strong(used, index + 1, acq_rel, acquire);
    }
    Seat owner = queue.slot(index).owner.load(relaxed);
    if (owner == Seat::none &&
        queue.slot(index).owner.compare_exchange_strong(owner, seat, acquire, relaxed)) {
      return index;
    }
  }
  fail(Errc::limit, "queue {:?} has {} readers, which is the limit; close some", queue.name(),
       max_slots - first_client_slot);
}

}  // namespace

bool is_pinned(const Segment& queue, const ChunkView& chunk) {
  const std::uint32_t former_lane = chunk->former_lane.load(relaxed);
  if (former_lane == 0) {
    return false;
  }
  full_fence();  // Pairs with pin_block.
  const auto pins = [&](std::uint32_t index) {
    const Slot& slot = queue.slot(index);
    return slot.pins[(former_lane - 1) % max_lanes].load(acquire) == raw(chunk.id) + 1 ||
           slot.stray_pin.load(acquire) == raw(chunk.id) + 1;
  };
  const std::uint32_t slots = queue.slots_used();
  if (const std::uint32_t suspect = chunk->pinned_by.load(relaxed);
      suspect < slots && pins(suspect)) {
    return true;
  }
  for (std::uint32_t index = 0; index < slots; ++index) {
    if (pins(index)) {
      chunk->pinned_by.store(index, relaxed);
      return true;
    }
  }
  chunk->former_lane.store(0, relaxed);
  return false;
}

SlotLease::SlotLease(Segment& queue)
    : index_(take_slot(queue)),
      slot_(queue.slot(index_)),
      // The daemon's leases nest.
      previous_(index_ == daemon_slot ? slot_.owner.exchange(Seat::daemon, acquire) : Seat::none) {}

SlotLease::~SlotLease() { slot_.owner.store(previous_, release); }

}  // namespace warren::shm
