#pragma once

// Readers' cursors only move forward. A requeued record stays where it is, and its block and group
// are marked in their `ReturnIndex`, so readers find it without passing over the rest.

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "shm/sleepers.hpp"

namespace warren::shm {

/// A record that some slot holds.
struct Claim {
  Record* record;
  State state;  ///< As it was claimed.
  ChunkId block;
};

void free_extent(Segment& queue, Record& record, State state);
inline void mark_done(const Claim& claim) noexcept {
  // The flags stay, so that the journal can still read the record.
  claim.record->state.store(claim.state.in_phase(Phase::done).bits, release);
}
/// Keeps a held message from ever coming back, while its holder goes on reading it.
inline State spend(Segment& queue, Slot& slot, const Claim& claim) {
  const State spent = claim.state.in_phase(Phase::spent);
  claim.record->state.store(spent.bits, release);
  slot.acked_in_place.fetch_add(1, acq_rel);
  if (is_observed(queue)) {
    wake_observer(queue);
  }
  return spent;
}
/// Ends a claim for good. The caller counts it afterwards.
inline void finish(Segment& queue, const Claim& claim) {
  if (claim.state.has(State::in_extent)) [[unlikely]] {
    free_extent(queue, *claim.record, claim.state);
  }
  mark_done(claim);
  if (is_observed(queue)) [[unlikely]] {
    wake_observer(queue);
  }
}

/// Ends a claim by leaving the record `returned` or `dead`, and counts that in its holder's slot.
/// For one thread at a time on a slot.
void give_up(Segment& queue, Slot& slot, const Claim& claim, State next);

/// Makes a held record claimable from `due`. As with `give_up`.
void requeue(Segment& queue, Slot& slot, const Claim& claim, Due due);

/// Marks a block as having a returned record.
void index_return(Segment& queue, ChunkId block, Due due);

/// One reader's list of the returned records that are due, oldest first.
class Returns {
 public:
  struct Entry {
    ChunkView block;
    ChunkWord word;
    Record* record;
    Shape shape;
    std::uint8_t priority;  ///< Only after `list_once`.
  };

  /// An `early` list has delayed records in it before they are due.
  explicit Returns(bool early) noexcept : early_(early) {}

  /// For a reader that keeps its own order and pops all: from now on the list is in no order, and
  /// need not repeat a record that has been in it.
  void list_once();

  bool is_due(State state) const noexcept { return state.due() <= planned_at_; }
  /// Whether `front` can be anything but null before the queue's `changes` moves.
  bool pending() const noexcept { return stale_ || !plan_.empty() || next_due_ != Due::none; }
  /// When the first record that is not in the list is due.
  Time next_due() const noexcept { return time_of(next_due_); }

  /// Follows a change of the queue's `changes`.
  void notice(const QueueHeader& header) noexcept;
  /// The oldest record that was claimable a moment ago, or null. It is not pinned.
  const Entry* front(Segment& queue, Slot& slot);
  void pop() noexcept { plan_.pop_back(); }

 private:
  struct Candidate {
    ChunkView block;
    ChunkWord word;
    std::int64_t age;
  };

  /// A block as it was when its due records were last listed.
  struct Scanned {
    ChunkWord word;
    std::uint64_t marks;
    Due next_due;
  };

  void scan_news(Segment& queue, Slot& slot, Due now);
  void plan(Segment& queue, Slot& slot, Due now);
  void find_candidates(Segment& queue, Due now);
  bool scan(Segment& queue, Slot& slot, const Candidate& candidate, Due now);

  /// Oldest last.
  std::vector<Entry> plan_;
  std::vector<Candidate> candidates_;
  std::optional<std::map<ChunkId, Scanned>> scanned_;
  Due next_due_ = Due::none;
  Due planned_at_ = Due::now;
  bool early_;
  bool stale_ = false;
  std::uint64_t requeues_ = 0;
  std::uint64_t undelayed_requeues_ = 0;
};

}  // namespace warren::shm
