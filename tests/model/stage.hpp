#pragma once

#include <array>
#include <deque>
#include <optional>

#include "shm/segment.hpp"
#include "support/scratch_dir.hpp"

namespace warren::model {

/// A real broker's files with no daemon. The checker puts their bytes back after each execution.
/// All threads share one mapping, since the checker knows a word by its address.
class Stage {
 public:
  Stage();

  shm::Board& board() noexcept { return *board_; }
  /// For the words that only the daemon may write. It is another mapping, so a scenario uses one.
  shm::Board& daemons_board() noexcept { return *daemons_board_; }
  /// It is as small as a queue can be, so its blocks are reused within a few messages.
  shm::Segment& queue() noexcept { return queues_.front(); }
  /// That one and enough others that a thread which waits on all of them keeps its marks standing.
  std::deque<shm::Segment>& queues() noexcept { return queues_; }
  /// For the threads of a scenario to signal each other.
  shm::Atomic<std::uint64_t>& signal() noexcept { return signal_; }

 private:
  test::ScratchDir scratch_;
  std::optional<shm::Board> board_;
  std::optional<shm::Board> daemons_board_;
  std::deque<shm::Segment> queues_;
  shm::Atomic<std::uint64_t> signal_;
};

}  // namespace warren::model
