#pragma once

#include <cstdint>

#include "shm/segment.hpp"

namespace warren::shm {

/// One reader's place in one lane. It is inside a block that it has pinned, or between blocks.
class Cursor {
 public:
  /// Starts before the first block that may have a fresh record.
  Cursor(Segment& queue, Slot& slot, std::uint32_t lane);

  std::uint32_t lane() const noexcept { return lane_; }
  /// The record that the cursor is at; between blocks, a seal.
  Record& record() const noexcept { return *at_; }
  /// Its number in the lane.
  std::uint64_t number() const noexcept { return number_; }
  ChunkId block() const noexcept { return block_.id; }
  const ChunkView& view() const noexcept { return block_; }

  /// How many records are published from this one on.
  std::uint64_t unread(const Segment& queue) const noexcept;

  void step(const Segment& queue) {
    at_ = queue.next(at_, end_);
    ++number_;
  }
  /// Steps over a record that this reader does not claim.
  void skip(const Segment& queue, State state) {
    saw_all_ &= state.phase() == Phase::done;
    step(queue);
  }

  /// At a seal: moves to the next block, and returns false if there is none yet. If it `leads`,
  /// this reader leaves nothing fresh behind.
  bool cross(Segment& queue, Slot& slot, bool leads);

  /// Lets go of the block, so that a sleeping reader holds no memory.
  void rest(Slot& slot) const noexcept;
  /// Pins it again, or moves on if it is gone.
  void resume(Slot& slot);

 private:
  bool enter(Segment& queue, Slot& slot, Link link);
  void leave(Slot& slot) noexcept;
  bool find_next(Segment& queue, Slot& slot, Link hint);
  Link lowest_block(Segment& queue, Link newest) const;

  Record* at_;
  const std::byte* end_ = nullptr;
  std::uint64_t number_;
  std::uint32_t lane_;
  /// Whether each record so far in the block was done or claimed by this reader.
  bool saw_all_ = false;
  /// Of the block that the cursor is in, or has last left.
  std::uint64_t sequence_;
  std::uint64_t returned_on_entry_ = 0;
  ChunkView block_{};
};

}  // namespace warren::shm
