#pragma once

#include <cstdint>

#include "shm/board.hpp"

namespace warren::detail {

/// What WaitSet needs of a session, with no daemon behind it.
class Session {
 public:
  explicit Session(shm::Board& board) noexcept : board_(board) {}

  shm::Board& board() const noexcept { return board_; }
  shm::BellId take_bell() { return board_.open_bell(bells_++); }
  void return_bell(shm::BellId) const noexcept {}

 private:
  shm::Board& board_;
  std::uint32_t bells_ = 0;
};

}  // namespace warren::detail
