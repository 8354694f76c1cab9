#pragma once

// The journal numbers its sweeps. A client that wants its publishes on disk fences, reads the
// number of the last sweep started, and waits for a later one to end. A sweep stores its number,
// fences, and only then reads the queues. So the later sweep has seen those publishes.

#include <cstdint>

#include "shm/board.hpp"

namespace warren::shm {

/// The number of the sweep that a confirm waits for.
enum class Ticket : std::uint64_t {};

/// The journal's thread sleeps here.
inline constexpr BellId journal_bell = bell_of(Seat::daemon, 0);

/// Rings the journal. With no durable queue, the ticket is of a sweep that has ended.
Ticket request_sweep(Board& board);
inline bool has_ended(const Board& board, Ticket ticket) noexcept {
  return board.broker().sweeps.ended.load(acquire) >= raw(ticket);
}
/// Returns once the sweep has ended, at the deadline, or early.
void await_sweep(const Board& board, Ticket ticket, Time deadline) noexcept;
/// For a sweep that has ended: 0 if it or a later one reached the disk, and else an errno.
int failure_of(const Board& board, Ticket ticket) noexcept;
inline bool has_unjournalled_queues(const Board& board) noexcept {
  return board.broker().sweeps.some_unjournalled.load(acquire) != 0;
}
/// Whether this seat's first bell is rung when a sweep ends. Comes before `request_sweep`.
void set_confirming(const Board& board, bool confirming) noexcept;

// For the daemon.
void expect_sweeps(const Board& board) noexcept;
inline bool are_sweeps_expected(const Board& board) noexcept {
  return board.broker().sweeps.needed.load(acquire) != 0;
}
Ticket start_sweep(const Board& board) noexcept;
/// With an `error` of 0, the sweep is on disk.
void end_sweep(Board& board, Ticket ticket, int error);

}  // namespace warren::shm
