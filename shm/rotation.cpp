#include "shm/rotation.hpp"

#include <algorithm>

#include "shm/census.hpp"

namespace warren::shm {

void Rotation::join(std::uint32_t window, const std::array<std::uint64_t, max_lanes>& from) {
  Slot& slot = queue_.slot(slot_);
  for (std::uint32_t lane = 0; lane < max_lanes; ++lane) {
    queue_.lane(lane).deal_from.store(from[lane], relaxed);
    slot.awaited[lane].store(from[lane], relaxed);
  }
  slot.window.store(window, relaxed);
  Atomic<std::uint64_t>& deal = queue_.header().deal;
  slot.joined.store(deal.fetch_add(1, acq_rel) + 1, release);
  deal.fetch_add(1, acq_rel);
  wake_all(queue_);
}

void Rotation::leave(Segment& queue, Slot& slot) {
  // The window outlasts `joined`, so the reaper repeats this for an owner that died halfway.
  if (slot.window.load(relaxed) != 0) {
    slot.joined.store(0, release);
    queue.header().deal.fetch_add(1, acq_rel);
    wake_all(queue);
    slot.window.store(0, relaxed);
  }
}

bool Rotation::refresh() {
  const std::uint64_t deal = queue_.header().deal.load(acquire);
  if (std::exchange(deal_, deal) == deal) {
    return false;
  }
  std::vector<std::pair<std::uint64_t, std::uint32_t>> seniority;
  for (std::uint32_t index = queue_.slots_used(); index-- > 0;) {
    const std::uint64_t joined = queue_.slot(index).joined.load(acquire);
    if (joined != 0 || index == slot_) {
      seniority.emplace_back(joined, index);
    }
  }
  std::ranges::sort(seniority);
  members_.clear();
  for (const auto& member : seniority) {
    members_.push_back(member.second);
  }
  own_seat_ = std::ranges::find(members_, slot_) - members_.begin();
  if (own_seat_ == members_.size()) {
    queue_.fail_corrupt();
  }
  for (std::uint32_t lane = 0; lane < max_lanes; ++lane) {
    shift_[lane] = members_.size() - queue_.lane(lane).deal_from.load(relaxed) % members_.size();
  }
  return true;
}

std::uint64_t Rotation::seat_at(Position record) const {
  return (record.number + shift_[record.lane]) % members_.size();
}

bool Rotation::may_take(Position record) const {
  const std::uint64_t seat = seat_at(record);
  if (seat == own_seat_) {
    return true;
  }
  const Slot& member = queue_.slot(members_[seat]);
  const std::int64_t behind = static_cast<std::int32_t>(static_cast<std::uint32_t>(record.number) -
                                                        member.awaited[record.lane].load(acquire));
  // The member stores `awaited` after it counts a claim, so a race reads as one too many at worst.
  const std::uint64_t owed = std::max<std::int64_t>(behind, 0) / members_.size() + held_by(member);
  return owed >= member.window.load(relaxed);
}

void Rotation::advance(Position next) const {
  const std::uint64_t wait = (own_seat_ + members_.size() - seat_at(next)) % members_.size();
  queue_.slot(slot_).awaited[next.lane].store(next.number + wait, release);
}

}  // namespace warren::shm
