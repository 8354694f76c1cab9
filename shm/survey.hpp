#pragma once

// Reading messages without claiming them, as the journal and `peek` do. A surveyor pins one block
// at a time, so it never holds back reuse, and records may go before it gets to them.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "shm/pin.hpp"

namespace warren::shm {

/// A record in a block that is pinned, or that the record keeps in being.
class Sighting {
 public:
  Sighting(const Segment& queue, const ChunkView& block, Record& record, State state)
      : record_(record), state_(state), shape_(queue.shape_of(record, block.data + block.bytes)) {
    if (!Record::holds_its_parts(state, shape_) ||
        (in_extent() && shape_.body_bytes() != sizeof(ExtentRef))) [[unlikely]] {
      queue.fail_corrupt();
    }
  }

  Record& record() const noexcept { return record_; }
  State state() const noexcept { return state_; }
  Shape shape() const noexcept { return shape_; }
  bool in_extent() const noexcept { return state_.has(State::in_extent); }
  std::span<const std::byte> inline_body() const noexcept {
    return {record_.bytes() + Record::body_offset(state_), shape_.body_bytes()};
  }
  /// With the padding after it.
  std::span<const std::byte> envelope() const noexcept { return record_.envelope(state_, shape_); }
  /// When it expires, or its call's deadline if that is sooner.
  Time expiry() const noexcept;

 private:
  Record& record_;
  State state_;
  Shape shape_;
};

/// Copies bodies out of extents and shared buffers. Those may be freed meanwhile, and then even a
/// read of their mapping could raise SIGBUS, so it reads their files.
class ExtentCopier {
 public:
  explicit ExtentCopier(Segment& queue) noexcept : queue_(queue) {}

  /// Empty if the extent is freed.
  std::optional<ExtentRef> find(const Sighting& message) const;
  /// False if the extent was freed before the copy was whole.
  bool copy(const ExtentRef& where, std::byte* to);

 private:
  bool is_attached(const ExtentRef& where) const;

  Segment& queue_;
  File file_;
};

/// Goes once through the records of one lane, in order.
class LaneWalk {
 public:
  /// The record that a visitor is given, and where it is.
  struct Step {
    const ChunkView& block;
    ChunkWord word;
    std::uint64_t number;
    Sighting message;
  };

  explicit LaneWalk(std::uint32_t lane) noexcept : lane_(lane) {}

  bool is_behind(const Segment& queue) const noexcept {
    return number_ < queue.lane(lane_).published.load(acquire);
  }
  /// Whether records were gone before they were visited, since the last call of this.
  bool take_gap() noexcept { return std::exchange(gap_, false); }

  /// Calls `visit(step)` for each record that is published by now. If that returns false, so does
  /// this, and the next walk starts with the same record.
  template <class Visit>
  bool advance(Segment& queue, Slot& slot, const Visit& visit) {
    const std::uint64_t cut = queue.lane(lane_).published.load(acquire);
    while (number_ < cut && (block_ || find_block(queue, cut))) {
      const ChunkWord word = ChunkWord::block(lane_, sequence_);
      const StrayPin pin(slot, *block_, word);
      if (!pin) {
        block_.reset();
        continue;
      }
      if (offset_ == 0) {
        skip_to((*block_)->first_number.load(relaxed));
      }
      bool refused = false;
      Record* end = queue.for_each_record(*block_, offset_, [&](Record& record, State state) {
        if (number_ >= cut) {
          return false;
        }
        refused = !visit(Step{*block_, word, number_, Sighting(queue, *block_, record, state)});
        number_ += refused ? 0 : 1;
        return !refused;
      });
      offset_ = end->bytes() - block_->data;
      if (refused) {
        return false;
      }
      if (number_ < cut) {
        cross(queue, *end);
      }
    }
    return true;
  }

 private:
  bool find_block(Segment& queue, std::uint64_t cut);
  void cross(Segment& queue, const Record& seal);
  void skip_to(std::uint64_t number) noexcept;

  std::uint32_t lane_;
  bool gap_ = false;
  /// Of the next record.
  std::uint64_t number_ = 0;
  /// Of the block that the walk is in, or has last left.
  std::uint64_t sequence_ = 0;
  std::optional<ChunkView> block_;
  std::uint64_t offset_ = 0;
  /// Later blocks that the last search found, the next one last.
  std::vector<Link> ahead_;
};

/// A turn that a record was stamped with, with the high bits that did not fit.
std::uint64_t full_turn(const Segment& queue, Shape shape) noexcept;

}  // namespace warren::shm
