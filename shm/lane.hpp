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
    // Whatever the block held before must not read as the next record.
    committed.after(stride)->state.store(0, relaxed);
    // A publish that happened before this one left a lower turn, or this lane's own. A lone
    // producer finds its own turn here, so it pays one cached load.
    if (header_.turn.load(relaxed) != turn_) [[unlikely]] {
      turn_ = header_.turn.fetch_add(1, acq_rel) + 1;
    }
    committed.shape.store(Shape::of(body_bytes, stride, turn_).bits, relaxed);
    committed.state.store(state.bits, release);  // Pairs with Record::load_state.
    at_ += stride;
    lane_->published.store(++published_, release);
    prefetch_for_write(at_ + 8 * line_bytes);
  }

 private:
  void enter(std::uint32_t index);
  void write_in(const ChunkView& block, Record* at) noexcept;
  void seal(Link next) noexcept;

  std::byte* at_ = nullptr;
  std::byte* end_ = nullptr;
  std::uint64_t turn_ = 0;
  std::uint64_t published_ = 0;
  Lane* lane_ = nullptr;
  QueueHeader& header_;
  Segment& queue_;
  std::uint32_t index_ = 0;
};

}  // namespace warren::shm
