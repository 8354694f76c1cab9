#pragma once

// A consumer that is about to sleep leaves a mark in each of its queues, fences, and looks again. A
// producer commits, fences, and looks for marks. So one of them sees the other. A producer in a
// long stream skips its fence and says so in `unfenced_lanes`; the consumer then fences for it.

#include <cstdint>
#include <optional>

#include "shm/segment.hpp"

namespace warren::shm {

enum class Sleep : std::uint8_t {
  /// The journal's, which takes no message and so is rung beside whoever does.
  observer,
  futex,
  /// The mark stays while its consumer is awake, in place of looking at the queue.
  standing,
  /// Nobody can tell whether a ring wakes an event loop, so each one is rung.
  descriptor,
};

///   bits 0-1 kind | 2 being rung | 3-18 hint | 19-42 bell | 43-63 ticket
struct Mark {
  static constexpr std::uint64_t being_rung = 4;

  std::uint64_t bits;

  Sleep kind() const noexcept { return Sleep(bits & 3); }
  std::uint16_t hint() const noexcept { return bits >> 3 & 0xffff; }
  BellId bell() const noexcept { return BellId(bits >> 19 & low_bits(24)); }
  bool is_older_than(Mark other) const noexcept {
    return static_cast<std::int64_t>(bits - other.bits) < 0;
  }
};

/// Asks to be rung, with `hint`. A `full_fence` and a look at the queue must follow.
Mark announce_sleep(Segment& queue, std::uint32_t slot, Sleep kind, BellId bell,
                    std::uint16_t hint) noexcept;

/// After that fence: whether `fence_all` must come before the look too.
inline bool has_unfenced_lanes(const Segment& queue) noexcept {
  return queue.header().unfenced_lanes.load(acquire) != 0;
}

inline bool was_rung(const Segment& queue, std::uint32_t slot, Mark mark) noexcept {
  return queue.mark(slot).load(acquire) != mark.bits;
}

inline void withdraw_sleep(Segment& queue, std::uint32_t slot) noexcept {
  queue.mark(slot).store(0, relaxed);
}

inline bool has_sleepers(const QueueHeader& header) noexcept {
  return (header.sleepers.load(relaxed) & 1) != 0;
}

/// A record's place, which says whom round-robin deals it to.
struct Position {
  std::uint32_t lane;
  std::uint64_t number;

  /// In one word, which is never 0 and grows by `max_lanes` from one record to the next.
  constexpr std::uint64_t word() const noexcept { return (number + 1) * max_lanes + lane; }
  static constexpr Position from(std::uint64_t word) noexcept {
    return {static_cast<std::uint32_t>(word % max_lanes), word / max_lanes - 1};
  }
};

/// Wakes `count` sleepers, longest idle first, and those who await records up to `newest`. The
/// caller has fenced.
void wake(Segment& queue, std::size_t count, std::optional<Position> newest = {});

/// Rings the journal if it is idle. With no fence before this, the journal looks once more a while
/// after it has left its mark.
void wake_observer(Segment& queue);
inline bool is_observed(const Segment& queue) noexcept {
  return queue.mark(journal_slot).load(relaxed) != 0;
}

/// Has every reader look at the header again, sleepers included.
void wake_all(Segment& queue);

/// Marks the queue as deleted and tells its readers.
void close_queue(Segment& queue);

/// For a client: closes an exclusive or auto-delete queue, and has the daemon remove it.
void end_queue(Segment& queue) noexcept;

}  // namespace warren::shm
