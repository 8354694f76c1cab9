#pragma once

#include <cstddef>

#include "shm/block_pool.hpp"

namespace warren::detail {

/// Why a queue did not take a message. It costs nothing until it is thrown.
struct Refusal {
  Errc code = Errc::ok;
  const shm::Segment* queue = nullptr;
  shm::Room room = shm::Room::enough;
  std::size_t bytes = 0;

  explicit operator bool() const noexcept { return code != Errc::ok; }
  bool is_by_cap() const noexcept {
    return room == shm::Room::no_messages || room == shm::Room::no_ready_bytes;
  }
  /// Whether the message becomes a dead letter for it.
  bool turns_away() const noexcept {
    return is_by_cap() && queue->overflow() == Overflow::dead_letter;
  }
  /// Whether the publisher should wait for room.
  bool is_worth_waiting() const noexcept {
    return code == Errc::full &&
           ((queue->overflow() != Overflow::reject && queue->overflow() != Overflow::dead_letter) ||
            room == shm::Room::contended);
  }
  /// For `full`, `too_large` and `not_found`. Names the queue, its consumers and the remedy.
  [[noreturn]] void raise() const;
};

/// Refuses a body or an envelope that `queue` could never hold.
inline Refusal check_size(const shm::Segment& queue, std::size_t bytes) noexcept {
  const bool fits = bytes <= queue.max_bytes() && bytes <= queue.board().memory_limit();
  return {fits ? Errc::ok : Errc::too_large, &queue, shm::Room::enough, bytes};
}

}  // namespace warren::detail
