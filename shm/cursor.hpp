#pragma once

#include <cstdint>

#include "shm/sleepers.hpp"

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
  std::uint64_t number() const noexcept { return position().number; }
  Position position() const noexcept { return Position::from(place_); }
  /// That as a word.
  std::uint64_t place() const noexcept { return place_; }
  ChunkId block() const noexcept { return block_.id; }
  const ChunkView& view() const noexcept { return block_; }
  ChunkWord word() const noexcept { return ChunkWord::block(lane_, sequence_); }

  /// How many records are published from this one on.
  std::uint64_t unread(const Segment& queue) const noexcept;

  /// If the record is known to take `one_line`, the next one's address need not wait for its shape.
  void step(const Segment& queue, bool one_line = false) {
    std::byte* const from = at_->bytes();
    Record* const next = one_line ? at_->after(line_bytes) : queue.next(at_, end_);
    // Lines that are not written yet are left alone, since the writer would have to take them back.
    if (next->bytes() + fetch_ahead_bytes <= written_) {
      prefetch_for_write(from + fetch_ahead_bytes, next->bytes() + fetch_ahead_bytes);
    } else if (next->bytes() >= end_) [[unlikely]] {
      queue.fail_corrupt();
    }
    at_ = next;
    place_ += max_lanes;
  }
  /// Steps over a record that this reader does not claim.
  void skip(const Segment& queue, State state) {
    saw_all_ &= state.phase() == Phase::done;
    written_ = nullptr;  // Readers that compete would take the lines from each other.
    step(queue);
  }

  /// The mean size of the records that it has passed in its block; 0 if there are none.
  std::size_t mean_stride() const noexcept;
  /// Finds out about how far the lane is written, and starts to fetch those lines.
  void look_ahead(const Segment& queue) noexcept;

  /// At a seal: moves to the next block, and returns false if there is none yet. If it `leads`,
  /// this reader leaves nothing fresh behind.
  bool cross(Segment& queue, Slot& slot, bool leads);

  /// Lets go of the block, so that a sleeping reader holds no memory.
  void rest(Slot& slot) const noexcept;
  /// Pins it again, or moves on if it is gone.
  void resume(Slot& slot);

 private:
  void fetch_until(const std::byte* written) noexcept;
  bool enter(Segment& queue, Slot& slot, Link link);
  void leave(Slot& slot) noexcept;
  bool find_next(Segment& queue, Slot& slot, Link hint);
  Link lowest_block(Segment& queue, Link newest) const;

  Record* at_;
  const std::byte* end_ = nullptr;
  /// About how far the block is known to be written.
  const std::byte* written_ = nullptr;
  std::uint64_t place_;
  std::uint64_t first_number_ = 0;
  std::uint32_t lane_;
  /// Whether each record so far in the block was done or claimed by this reader.
  bool saw_all_ = false;
  /// Of the block that the cursor is in, or has last left.
  std::uint64_t sequence_;
  std::uint64_t returned_on_entry_ = 0;
  ChunkView block_{};
};

}  // namespace warren::shm
