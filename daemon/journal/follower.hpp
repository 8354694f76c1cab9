#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "daemon/journal/entries.hpp"
#include "shm/survey.hpp"

namespace warren::journal {

/// Knows what one journal file has of one queue, and finds what has changed since.
class Follower {
 public:
  struct Pass {
    /// Whether it copies messages that are over too, where they can still be read.
    bool strict = false;
    /// It calls `flush` whenever the entries are this long, and stops if that returns false.
    std::size_t flush_bytes = 0;
    std::function<bool()> flush;
  };
  struct Progress {
    bool moved = false;
    /// Some message was over before it was copied.
    bool missed = false;
    bool stopped = false;
  };
  enum class Effort : std::uint8_t {
    /// Not if it has looked lately, for the time that a look takes.
    thrifty,
    /// Whenever the queue's counters have moved, as they have for any ack that has returned.
    prompt,
    thorough,
  };

  /// About how much of the file is of messages that are not acked.
  std::uint64_t live_bytes() const noexcept { return live_units_ * unit_bytes; }

  /// Adds the acks of copied messages. True if there were any, or may be.
  bool collect_acks(shm::Segment& queue, Effort effort, EntryWriter& acks);
  /// Adds the messages that were published since the last pass.
  Progress copy(shm::Segment& queue, const Pass& pass, EntryWriter& entries);

 private:
  static constexpr std::uint64_t unit_bytes = 32;

  /// A message that is copied and not acked.
  struct Live {
    std::uint16_t line;
    /// Its number, less that of its block's `first`.
    std::uint16_t index;
    std::uint32_t units;
  };
  struct Block {
    shm::ChunkView view;
    shm::ChunkWord word;
    std::uint64_t first;
    std::vector<Live> live;
    /// If those all wait for a retry, none can be acked before this.
    shm::Time first_due{};
  };
  struct Lane {
    explicit Lane(std::uint32_t index) : walk(index) {}

    shm::LaneWalk walk;
    /// Oldest first.
    std::deque<Block> blocks;
  };

  /// Leaves out the blocks in which nothing is due by `due_by`.
  bool collect_acks(shm::Segment& queue, std::uint32_t index, Lane& lane, shm::Time due_by,
                    EntryWriter& acks);
  void remember(Lane& lane, const shm::LaneWalk::Step& step, std::size_t bytes);

  std::map<std::uint32_t, Lane> lanes_;
  std::uint64_t live_units_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t finished_unacked_ = 0;
  shm::Time rested_at_{};
};

}  // namespace warren::journal
