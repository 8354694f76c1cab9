#pragma once

#include <cstdint>

#include "shm/block_pool.hpp"
#include "shm/segment.hpp"

namespace warren::shm {

/// The writing end of a lane. Writing a record is plain stores, the last of which commits it, so
/// a writer that is killed or stopped leaves nothing half visible and holds up nobody.
class LaneWriter {
 public:
  explicit LaneWriter(Segment& queue) noexcept : header_(queue.header()), queue_(queue) {}
  LaneWriter(LaneWriter&&) = delete;
  ~LaneWriter() { leave(); }

  bool has_lane() const noexcept { return lane_ != nullptr; }
  std::uint32_t index() const noexcept { return index_; }
  Lane& lane() const noexcept { return *lane_; }
  /// The number that the next record will have.
  std::uint64_t number() const noexcept { return published_; }

  /// Takes the lowest free lane; false if there is none.
  bool borrow();
  /// Takes this lane if it is free.
  bool borrow(std::uint32_t index);
  /// Takes over the lane of a dead owner, working out from the records how far it got.
  void inherit(std::uint32_t index);
  void leave() noexcept;

  /// Whether the open block has room for a record, and for the seal after it.
  bool fits(std::size_t stride) const noexcept {
    return stride < static_cast<std::size_t>(end_ - at_);
  }
  /// Seals the open block and opens one that fits. A `paid` record has its room already, in an
  /// extent; a `busy` lane starts with a large block.
  Room open_block(BlockPool& pool, std::size_t stride, bool paid, bool busy);
  /// Seals the open block if all its records are done, so that it can be vacated.
  void close_if_drained(BlockPool& pool);

  /// Where the next record goes.
  Record& record() const noexcept { return *reinterpret_cast<Record*>(at_); }

  void commit(State state, std::size_t body_bytes, std::size_t stride) noexcept {
    Record& committed = record();
    std::byte* const next = at_ + stride;
    const std::uint64_t published = published_ + 1;
    // Whatever the block held before must not read as the next record.
    if (next >= cleared_) {
      clear(next);
    }
    // A publish that happened before this one left a lower turn, or this lane's own. A lone
    // producer finds its own turn here, so it pays one cached load.
    if (header_.turn.load(relaxed) != turn_) [[unlikely]] {
      turn_ = header_.turn.fetch_add(1, acq_rel) + 1;
    }
    committed.shape.store(Shape::of(body_bytes, stride, turn_).bits, relaxed);
    committed.state.store(state.bits, release);  // Pairs with Record::load_state.
    lane_->published.store(published, release);
    published_ = published;
    at_ = next;
    // A longer copy writes whole lines without reading them, which a prefetch would undo.
    if (stride <= fetch_ahead_bytes && next + fetch_ahead_bytes <= end_) [[likely]] {
      // A reused block is in its reader's cache.
      prefetch_for_write(next + fetch_ahead_bytes - stride, next + fetch_ahead_bytes);
      clear_ahead(next, stride);
    }
  }

 private:
  static constexpr std::size_t clear_ahead_bytes = fetch_ahead_bytes / 2;

  static void clear(std::byte* line) noexcept {
    reinterpret_cast<Record*>(line)->state.store(0, relaxed);
  }
  /// A spinning reader's processor takes the line after the one that it reads. If that is cleared
  /// beforehand, a commit waits for one line and not for two.
  void clear_ahead(std::byte* next, std::size_t stride) noexcept {
    if (stride == line_bytes && cleared_ == next + clear_ahead_bytes - line_bytes) [[likely]] {
      clear(cleared_);
      cleared_ += line_bytes;
    } else if (stride <= clear_ahead_bytes / 4 && ++unbroken_ > 2) {
      std::byte* line = std::max(cleared_, next + line_bytes);
      for (; line < next + clear_ahead_bytes; line += line_bytes) {
        clear(line);
      }
      cleared_ = line;
    }
  }
  void enter(std::uint32_t index);
  void write_in(const ChunkView& block, Record* at) noexcept;
  void seal(Link next) noexcept;

  std::byte* at_ = nullptr;
  std::byte* end_ = nullptr;
  /// Each line after `at_` and before this starts with a zero.
  std::byte* cleared_ = nullptr;
  /// Counts commits since the lane was taken, so that a single one clears nothing ahead.
  std::uint64_t unbroken_ = 0;
  std::uint64_t turn_ = 0;
  std::uint64_t published_ = 0;
  Lane* lane_ = nullptr;
  QueueHeader& header_;
  Segment& queue_;
  std::uint32_t index_ = 0;
};

}  // namespace warren::shm
