#include "shm/cursor.hpp"

#include "shm/block_pool.hpp"
#include "shm/census.hpp"
#include "shm/pin.hpp"

namespace warren::shm {

namespace {
constinit Record between_blocks{State::of(Phase::seal).bits, 0};
}  // namespace

Cursor::Cursor(Segment& queue, Slot& slot, std::uint32_t lane)
    : at_(&between_blocks),
      place_(Position{lane, queue.lane(lane).published.load(acquire)}.word()),
      lane_(lane),
      sequence_(Link{queue.lane(lane).frontier.load(acquire)}.sequence()) {
  // A frontier names a block to enter, unless nobody has set it yet.
  sequence_ -= sequence_ != 0 ? 1 : 0;
  unpin(slot.pins[lane]);
}

std::uint64_t Cursor::unread(const Segment& queue) const noexcept {
  const std::uint64_t published = queue.lane(lane_).published.load(acquire);
  return at_ != &between_blocks && published > number() ? published - number() : 0;
}

std::size_t Cursor::mean_stride() const noexcept {
  const std::uint64_t passed = number() - first_number_;
  return at_ != &between_blocks && passed != 0 ? (at_->bytes() - block_.data) / passed : 0;
}

void Cursor::fetch_until(const std::byte* written) noexcept {
  written_ = written;
  prefetch_for_write(at_->bytes(),
                     std::min<const std::byte*>(at_->bytes() + fetch_ahead_bytes, written));
}

void Cursor::look_ahead(const Segment& queue) noexcept {
  if (const std::size_t stride = mean_stride(); stride != 0) {
    fetch_until(at_->bytes() +
                std::min<std::uint64_t>(unread(queue) * stride, end_ - at_->bytes()));
  }
}

bool Cursor::cross(Segment& queue, Slot& slot, bool leads) {
  Link hint{0};
  if (at_ != &between_blocks) {
    hint.bits = at_->shape.load(relaxed);
    // The usual way for a block to end: its one reader knows without looking that all is done.
    if (saw_all_ && held_by(slot) == 0 && slot.returned.load(acquire) == returned_on_entry_) {
      BlockPool(queue).vacate(block_, word());
    }
    leave(slot);
  }
  if (!find_next(queue, slot, hint)) {
    return false;
  }
  Atomic<std::uint64_t>& frontier = queue.lane(lane_).frontier;
  if (leads && Link{frontier.load(relaxed)}.ahead_of(sequence_) < 0) {
    frontier.store(Link::to(sequence_, block_.id).bits, release);
  }
  return true;
}

bool Cursor::find_next(Segment& queue, Slot& slot, Link hint) {
  const Lane& lane = queue.lane(lane_);
  for (;;) {
    const Link frontier{lane.frontier.load(acquire)};
    // Read before the descriptors, so that no block up to this one is missed for being too new.
    const Link newest{lane.newest.load(acquire)};
    const std::int64_t left = newest.ahead_of(sequence_);
    if (left <= 0) {
      return false;
    }
    const std::uint64_t passed = sequence_;
    Link next = newest;
    bool hinted = false;
    if (frontier.ahead_of(sequence_) > 0 && frontier.ahead_of(sequence_) <= left) {
      next = frontier;
    } else if (hint.bits != 0 && hint.ahead_of(sequence_) == 1) {
      next = std::exchange(hint, Link{0});
      hinted = true;
    } else if (left > 1) {
      next = lowest_block(queue, newest);
    }
    if (enter(queue, slot, next)) {
      return true;
    }
    // A block that is gone had nothing left to claim. But a seal may name a chunk that its dying
    // writer never opened, and then the next writer has used that sequence for another.
    sequence_ = hinted ? passed : sequence_;
  }
}

Link Cursor::lowest_block(Segment& queue, Link newest) const {
  Link lowest = newest;
  queue.for_each_chunk([&](const ChunkView& chunk) {
    const ChunkWord word = chunk.word();
    const Link link = Link::to(word.value(), chunk.id);
    if (word.use() == ChunkWord::Use::block && word.lane() == lane_ &&
        link.ahead_of(sequence_) > 0 && link.ahead_of(sequence_) < lowest.ahead_of(sequence_)) {
      lowest = link;
    }
  });
  return lowest;
}

bool Cursor::enter(Segment& queue, Slot& slot, Link link) {
  block_ = queue.chunk(link.chunk());
  sequence_ = link.sequence();
  if (!pin_block(slot.pins[lane_], block_, word())) {
    leave(slot);
    return false;
  }
  queue.vouch_for(block_);
  if (block_->entered.load(relaxed) == 0) {
    block_->entered.store(1, relaxed);
  }
  at_ = block_.record_at(0);
  end_ = block_.data + block_.bytes;
  first_number_ = block_->first_number.load(relaxed);
  place_ = Position{lane_, first_number_}.word();
  fetch_until(block_->charge.load(relaxed) != 0 ? end_ : block_.data);  // It counts from its seal.
  saw_all_ = true;
  returned_on_entry_ = slot.returned.load(acquire);
  return true;
}

void Cursor::leave(Slot& slot) noexcept {
  at_ = &between_blocks;
  unpin(slot.pins[lane_]);
}

void Cursor::rest(Slot& slot) const noexcept { unpin(slot.pins[lane_]); }

void Cursor::resume(Slot& slot) {
  if (at_ != &between_blocks && !pin_block(slot.pins[lane_], block_, word())) {
    leave(slot);
  }
}

}  // namespace warren::shm
