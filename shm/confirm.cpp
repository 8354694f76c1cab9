#include "shm/confirm.hpp"

#include "shm/futex.hpp"
#include "shm/segment.hpp"

namespace warren::shm {

Ticket request_sweep(Board& board) {
  full_fence();  // Pairs with start_sweep.
  if (!are_sweeps_expected(board)) {
    return {};
  }
  const Ticket ticket{board.broker().sweeps.started.load(relaxed) + 1};
  board.ring(journal_bell, Board::local_hint, false);
  return ticket;
}

void await_sweep(const Board& board, Ticket ticket, Time deadline) noexcept {
  Atomic<std::uint64_t>& ended = board.broker().sweeps.ended;
  if (const std::uint64_t last = ended.load(acquire); last < raw(ticket)) {
    futex_wait(ended, last, deadline);
  }
}

int failure_of(const Board& board, Ticket ticket) noexcept {
  const Sweeps& sweeps = board.broker().sweeps;
  return sweeps.synced.load(acquire) >= raw(ticket) ? 0 : sweeps.error.load(relaxed);
}

void set_confirming(const Board& board, bool confirming) noexcept {
  Atomic<std::uint64_t>& seats = board.page().confirming[raw(board.seat()) / 64];
  const std::uint64_t bit = std::uint64_t{1} << raw(board.seat()) % 64;
  if (confirming) {
    seats.fetch_or(bit, relaxed);
  } else {
    seats.fetch_and(~bit, relaxed);
  }
}

void expect_sweeps(const Board& board) noexcept { board.broker().sweeps.needed.store(1, release); }

Ticket start_sweep(const Board& board) noexcept {
  const Ticket ticket{board.broker().sweeps.started.fetch_add(1, relaxed) + 1};
  full_fence();  // Pairs with request_sweep.
  return ticket;
}

void end_sweep(Board& board, Ticket ticket, int error) {
  Sweeps& sweeps = board.broker().sweeps;
  if (error == 0) {
    sweeps.synced.store(raw(ticket), release);
  } else {
    sweeps.error.store(error, relaxed);
  }
  sweeps.ended.store(raw(ticket), release);
  futex_wake_all(sweeps.ended);
  for (std::uint32_t word = 0; word < seat_count / 64; ++word) {
    for_each_bit(board.page().confirming[word].load(relaxed), [&](std::uint32_t bit) {
      if (const auto seat = Seat(word * 64 + bit); seat >= Seat::first_client) {
        board.ring(bell_of(seat, 0), Board::local_hint, true);
      }
    });
  }
}

}  // namespace warren::shm
