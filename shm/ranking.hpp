#pragma once

// Priorities cost a producer nothing: it writes its lane in order, as ever. Each reader of a queue
// with `max_priority` runs its cursors to the lanes' ends without claiming, and remembers, for each
// priority in each block, only the first record that may be fresh. So its memory follows the number
// of blocks and not that of messages. All of this is hints; the records' states decide.

#include <array>
#include <bitset>
#include <cstdint>
#include <set>
#include <tuple>

#include "shm/cursor.hpp"
#include "shm/requeue.hpp"

namespace warren::shm {

/// The order in which one reader tries to claim: by priority, and then by age.
class Ranking {
 public:
  /// A `returned` record, or a `fresh` one and the later ones of its priority in its block.
  struct Run {
    int level;
    std::uint64_t turn;
    ChunkWord word;
    Record* record;
    Phase phase;
    ChunkView block;

    auto key() const noexcept { return std::tuple(-level, turn, word.bits, record, phase); }
    bool operator<(const Run& other) const noexcept { return key() < other.key(); }
    bool operator==(const Run& other) const noexcept { return key() == other.key(); }
  };

  Ranking(const Segment& queue, std::uint8_t max_priority) noexcept
      : queue_(queue), max_priority_(max_priority) {}

  /// Takes note of the fresh record that a cursor is at.
  void add(const Cursor& cursor);
  void add(const Returns::Entry& entry);

  std::optional<Run> first() const {
    return runs_.empty() ? std::nullopt : std::optional(*runs_.begin());
  }
  /// Passes over the first record. Its block is pinned, or else it is gone.
  void advance(bool is_pinned);

 private:
  /// The priorities that have a run in a lane's last block, which will reach any later record.
  struct Covered {
    ChunkWord word{};
    std::bitset<256> levels;
  };

  int level_of(Record& record, const ChunkView& block) const;

  const Segment& queue_;
  std::uint8_t max_priority_;
  std::set<Run> runs_;
  std::array<Covered, max_lanes> covered_;
};

}  // namespace warren::shm
