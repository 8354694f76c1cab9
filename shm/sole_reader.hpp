#pragma once

// A compare-and-swap costs as much as all the rest of a receive, so the only reader of a queue
// claims without one. It stores which record it is about to take, and then checks that it is still
// alone. A second reader revokes that right, fences for both with `fence_all`, and reads the
// record's number. So either the first sees the revocation and claims the usual way, or the second
// leaves that one record to it. Neither waits for the other: a sole reader that is stopped halfway
// holds one message, as it would a moment later anyway.

#include <cstdint>

#include "shm/sleepers.hpp"

namespace warren::shm {

/// One reader's standing among those that claim from a queue.
class Claimant {
 public:
  Claimant(Segment& queue, std::uint32_t slot) noexcept
      : sole_(queue.header().sole_reader), slot_(queue.slot(slot)), queue_(queue), index_(slot) {}

  /// Comes before the first claim. It revokes another reader's right to be alone.
  void enlist() {
    if (!enlisted_) [[unlikely]] {
      join();
    }
  }
  /// Becomes the sole reader if no other is enlisted. The process must accept remote fences.
  void bid();
  bool is_sole() const noexcept { return token_ != no_token; }
  bool is_enlisted() const noexcept { return enlisted_; }
  /// Whether this record is left to a reader that was alone.
  bool is_reserved(Position record) const noexcept { return reserved_ == record.word(); }
  /// Whether it or a later one of its lane is.
  bool is_reserved_from(Position record) const noexcept {
    return reserved_ % max_lanes == record.lane && reserved_ >= record.word();
  }

  /// Whether a plain store claims the fresh record at `place`. If not, a compare-and-swap must be
  /// tried on that record, and then `resign` called.
  bool announce(std::uint64_t place) const noexcept {
    slot_.taking.store(place, release);
    compiler_fence();  // Pairs with the fence_all in join.
    return sole_.load(relaxed) == token_;
  }
  void resign() noexcept {
    if (is_sole()) [[unlikely]] {
      token_ = no_token;
      sole_.store(0, release);  // A reader that finds the word clear sees every plain claim.
    }
  }
  /// Follows the last claim.
  void leave() noexcept;

  /// For the daemon: the record that a dead reader last set out to claim. Others may have left it
  /// that record even if it was not alone by then, so its claim is always completed.
  static std::optional<Position> reserved_for(const Segment& queue, std::uint32_t slot) noexcept;
  /// For the daemon, once that record is no longer fresh.
  static void dismiss(const Segment& queue, std::uint32_t slot) noexcept;

 private:
  static constexpr std::uint64_t no_token = ~std::uint64_t{0};

  void join();
  bool is_alone() const;

  /// What the queue's word is while this reader is alone.
  std::uint64_t token_ = no_token;
  Atomic<std::uint64_t>& sole_;
  Slot& slot_;
  std::uint64_t reserved_ = 0;
  Segment& queue_;
  std::uint32_t index_;
  bool enlisted_ = false;
};

}  // namespace warren::shm
