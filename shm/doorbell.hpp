#pragma once

#include <cstdint>

#include "shm/board.hpp"

namespace warren::shm {

/// The owner's side of a bell: one thread waits here for all its queues.
class Doorbell {
 public:
  Doorbell(Board& board, BellId id);
  Doorbell(Doorbell&&) = delete;
  ~Doorbell();

  BellId id() const noexcept { return id_; }
  bool rung() const noexcept { return bell_.rings.load(relaxed) != seen_; }

  /// Takes the rings so far and gives each one's hint to `visit`. False if there were too many
  /// for that, so that the owner must look everywhere.
  template <class Visit>
  bool take_rings(const Visit& visit) {
    const std::uint64_t rings = bell_.rings.load(acquire);
    const std::uint64_t count = (rings - seen_) & 0xffff;
    const std::uint64_t older = seen_ >> 16;
    seen_ = rings;
    if (count > 3 || ((rings >> 16 ^ older << 16 * count) & 0xffff'ffff'ffff) >> 16 * count != 0) {
      return false;
    }
    for (std::uint64_t ring = count; ring > 0; --ring) {
      visit(static_cast<std::uint16_t>(rings >> 16 * ring));
    }
    return true;
  }

  /// From now on a ring makes a system call. Comes before the last look for work.
  void doze() noexcept {
    bell_.awake.store(0, relaxed);
    full_fence();  // Pairs with Board::ring.
  }
  /// Returns once there is a ring that `take_rings` has not taken, at the deadline, or early.
  void sleep(Time deadline) noexcept;
  void rouse() noexcept { bell_.awake.store(Board::awake_mark, relaxed); }

  /// Turns the bell into a descriptor, for event loops. The rest is for such a bell only.
  int open_descriptor();
  bool has_descriptor() const noexcept { return static_cast<bool>(epoll_); }
  /// Makes the descriptor readable.
  void light() noexcept;
  /// Makes it unreadable until the next ring, and dozes.
  void extinguish() noexcept;
  /// Makes it readable at `time` too.
  void light_at(Time time) noexcept;

 private:
  Board& board_;
  BellId id_;
  Bell& bell_;
  std::uint64_t seen_;
  bool lit_ = false;
  Time alarm_ = never;
  File fifo_;
  File timer_;
  File epoll_;
};

}  // namespace warren::shm
