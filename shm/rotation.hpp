#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "shm/sleepers.hpp"

namespace warren::shm {

/// Round-robin, as one consumer sees it. Each lane's records are dealt by their numbers to the
/// members, oldest member first. It decides only who tries to claim, so consumers that briefly
/// disagree cannot lose or repeat a message.
class Rotation {
 public:
  static constexpr std::uint32_t default_window = 256;

  Rotation(Segment& queue, std::uint32_t slot) noexcept : queue_(queue), slot_(slot) {}

  /// Joins, dealing each lane anew from its number in `from`.
  void join(std::uint32_t window, const std::array<std::uint64_t, max_lanes>& from);
  /// Takes a slot out of the rotation, if it is in it.
  static void leave(Segment& queue, Slot& slot);

  /// Reads the members again. True if they changed, so that skipped records need another look.
  bool refresh();

  /// Whether a fresh record is dealt to this consumer, or lies beyond its own consumer's window.
  bool may_take(Position record) const;
  /// Says that this consumer has got as far as `next`.
  void advance(Position next) const;

 private:
  std::uint64_t seat_at(Position record) const;

  Segment& queue_;
  std::uint32_t slot_;
  std::uint64_t deal_ = 0;
  /// Slots, oldest first.
  std::vector<std::uint32_t> members_;
  std::uint64_t own_seat_ = 0;
  std::array<std::uint64_t, max_lanes> shift_{};
};

}  // namespace warren::shm
