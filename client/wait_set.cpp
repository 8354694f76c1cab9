#include "client/wait_set.hpp"

#include "shm/fail.hpp"
#include "shm/futex.hpp"

namespace warren::detail {

WaitSet::WaitSet(std::shared_ptr<Session> session)
    : session_(std::move(session)), lease_(*session_), doorbell_(session_->board(), lease_.id) {}

WaitSet::~WaitSet() = default;

void WaitSet::interrupt() const { session_->board().ring(bell(), shm::Board::local_hint, true); }

WaitSet::Index WaitSet::add(Source::Pointer source) {
  if (vacancies_.empty()) {
    if (members_.size() == shm::Board::local_hint) {
      fail(Errc::limit, "one thread waits on {} queues, which is the limit", members_.size());
    }
    vacancies_.push_back(members_.size());
    members_.emplace_back();
    hot_.reserve(members_.capacity());
  }
  const Index index = vacancies_.back();
  vacancies_.pop_back();
  members_[index] = {std::move(source)};
  hot_.push_back(index);
  ++size_;
  note_shape();
  return index;
}

void WaitSet::remove(Index index) {
  members_[index] = {};
  vacancies_.push_back(index);
  std::erase(hot_, index);
  --size_;
  note_shape();
}

void WaitSet::note_shape() noexcept {
  only_ = plain_ = nullptr;
  if (size_ == 1 && hot_.size() == 1 && !has_descriptor()) {
    last_ = hot_[0];
    only_ = &source(last_);
    plain_ = only_->has_prefetch() ? nullptr : only_;
  }
}

bool WaitSet::take_in_turn(Delivery& delivery) {
  if (hot_.size() != size_) {
    collect_rings();
  }
  bool taken = false;
  std::size_t quiet = 0;
  for (; !taken && quiet < hot_.size(); quiet += taken ? 0 : 1) {
    next_hot_ = next_hot_ < hot_.size() ? next_hot_ : 0;
    const Index index = hot_[next_hot_++];
    Source& from = source(index);
    taken = from.try_claim(delivery) || from.reader().deleted();
    last_ = taken ? index : last_;
  }
  // A pass that is slow may never come back empty, so a long one arms too.
  if (size_ > small_set && quiet > (taken ? small_set : 1) && !has_descriptor()) {
    arm(last_);
  }
  return taken;
}

bool WaitSet::has_work(Index index) const {
  Source& from = source(index);
  return (from.reader().has_message() && !from.is_at_prefetch()) || from.reader().deleted();
}

bool WaitSet::has_work() {
  collect_rings();
  return session_->board().retired() ||
         std::ranges::any_of(hot_, [&](Index index) { return has_work(index); });
}

void WaitSet::heat(Index index) {
  if (index < members_.size() && std::exchange(members_[index].mark.bits, 0) != 0) {
    shm::withdraw_sleep(source(index).queue(), source(index).reader().slot());
    hot_.push_back(index);
  }
}

void WaitSet::heat_all() {
  for (std::size_t index = 0; index < members_.size(); ++index) {
    heat(index);
  }
  due_ = shm::never;
  look_at_all_when_due_ = false;
}

void WaitSet::collect_rings() {
  const bool due = shm::has_passed(due_);
  if (due && look_at_all_when_due_) {
    heat_all();
  }
  bool told_which = true;
  if (doorbell_.rung()) {
    const bool few = doorbell_.take_rings([&](std::uint16_t hint) {
      told_which &= hint != shm::Board::no_hint;
      heat(hint);
    });
    told_which &= few;
  }
  if (told_which && !due) {
    return;
  }
  due_ = look_at_all_when_due_ ? due_ : shm::never;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    const auto& [from, mark] = members_[index];
    if (mark.bits == 0) {
      continue;
    }
    const shm::Time next_due = from->reader().next_due();
    if (shm::was_rung(from->queue(), from->reader().slot(), mark) || shm::has_passed(next_due)) {
      heat(index);
    } else {
      due_ = std::min(due_, next_due);
    }
  }
}

void WaitSet::arm(std::size_t spared) {
  const shm::Sleep kind = has_descriptor()    ? shm::Sleep::descriptor
                          : size_ > small_set ? shm::Sleep::standing
                                              : shm::Sleep::futex;
  // A source at its prefetch wants no ring from producers; an ack rings for it.
  const auto first = std::partition(hot_.begin(), hot_.end(), [&](Index index) {
    return index == spared || source(index).is_at_prefetch();
  });
  const std::span<const Index> arming(first, hot_.end());
  if (arming.empty()) {
    return;
  }
  for (const Index index : arming) {
    members_[index].mark = shm::announce_sleep(source(index).queue(), source(index).reader().slot(),
                                               kind, bell(), index);
  }
  shm::full_fence();  // Pairs with the fence between a commit and the look for sleepers.
  if (std::ranges::any_of(
          arming, [&](Index index) { return shm::has_unfenced_lanes(source(index).queue()); }) &&
      !shm::fence_all()) {
    // This process may not fence others, but their stores will have landed a moment from now.
    due_ = std::min(due_, shm::Clock::now() + std::chrono::milliseconds(1));
    look_at_all_when_due_ = true;
  }
  hot_.erase(std::remove_if(first, hot_.end(),
                            [&](Index index) {
                              shm::Reader& reader = source(index).reader();
                              if (has_work(index)) {
                                members_[index].mark.bits = 0;
                                shm::withdraw_sleep(reader.queue(), reader.slot());
                                return false;
                              }
                              due_ = std::min(due_, reader.next_due());
                              reader.rest();
                              return true;
                            }),
             hot_.end());
  only_ = plain_ = nullptr;
}

bool WaitSet::get_ready_to_sleep() {
  if (has_descriptor()) {
    doorbell_.extinguish();
  } else {
    doorbell_.doze();
  }
  // Rings are taken before the looks that they ask for. A later one keeps the thread from sleeping.
  collect_rings();
  arm(SIZE_MAX);
  return !session_->board().retired() && std::ranges::none_of(hot_, [&](Index index) {
    return !source(index).is_at_prefetch() || has_work(index);
  });
}

void WaitSet::sleep(shm::Time deadline) {
  if (deadline != shm::Time()) {
    const shm::Time start = shm::Clock::now();
    doorbell_.sleep(std::min(deadline, due_));
    spinner_.slept(shm::Clock::now() - start);
  }
  doorbell_.rouse();
  if (size_ <= small_set) {
    heat_all();
  }
  note_shape();
}

void WaitSet::pass_rings_on() {
  // This thread may have been woken for a message that it has not taken.
  for (const Index index : hot_) {
    Source& from = source(index);
    if (shm::has_sleepers(from.queue().header()) && from.reader().has_message()) {
      shm::wake(from.queue(), 1);
    }
  }
}

int WaitSet::open_descriptor() {
  const bool first = !has_descriptor();
  const int fd = doorbell_.open_descriptor();
  if (first) {
    heat_all();  // Marks say how to ring.
    note_shape();
  }
  return fd;
}

}  // namespace warren::detail
