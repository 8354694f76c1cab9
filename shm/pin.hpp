#pragma once

// A reader pins a block before it looks inside: it stores the pin, fences, and checks that the
// chunk still is that block. Whoever reuses a chunk takes it, fences, and looks for pins. So one of
// them sees the other, and a stopped reader's claim can never land in a later payload.

#include <cstdint>
#include <optional>

#include "shm/segment.hpp"

namespace warren::shm {

/// Whether `block` is still `expected`. If so, it is not reused until `pin` changes.
inline bool pin_block(Atomic<std::uint32_t>& pin, const ChunkView& block, ChunkWord expected) {
  pin.store(raw(block.id) + 1, release);  // This also lets go of the block pinned before.
  full_fence();                           // Pairs with is_pinned.
  return block.word() == expected;
}

inline void unpin(Atomic<std::uint32_t>& pin) noexcept { pin.store(0, release); }

/// For a chunk that the caller has taken: whether a reader of its last block may still be inside.
bool is_pinned(const Segment& queue, const ChunkView& chunk);

/// Pins one block away from a slot's cursors, for a scope.
class StrayPin {
 public:
  StrayPin(Slot& slot, const ChunkView& block, ChunkWord expected)
      : pin_(slot.stray_pin), holds_(pin_block(pin_, block, expected)) {}
  StrayPin(StrayPin&&) = delete;
  ~StrayPin() { unpin(pin_); }

  explicit operator bool() const noexcept { return holds_; }

 private:
  Atomic<std::uint32_t>& pin_;
  bool holds_;
};

/// Owns a slot of a queue. The daemon always gets the one that is set aside for it.
class SlotLease {
 public:
  explicit SlotLease(Segment& queue);
  SlotLease(SlotLease&&) = delete;
  ~SlotLease();

  std::uint32_t index() const noexcept { return index_; }
  Slot& operator*() const noexcept { return slot_; }
  Slot* operator->() const noexcept { return &slot_; }

 private:
  std::uint32_t index_;
  Slot& slot_;
  Seat previous_;
};

}  // namespace warren::shm
