#include "shm/requeue.hpp"

#include <algorithm>

#include "shm/block_pool.hpp"
#include "shm/caps.hpp"
#include "shm/expiry.hpp"
#include "shm/pin.hpp"

namespace warren::shm {

namespace {

// A summary is the low 23 bits of the marks above the complement of a due time, so that zeroed
// memory says "none".
constexpr unsigned due_bits = 41;

/// When the first returned record under `index` is due; `now` if it takes a look to tell.
Due first_due(const ReturnIndex& index, std::uint64_t marks) {
  const std::uint64_t summary = index.summary.load(relaxed);
  return (summary ^ marks << due_bits) >> due_bits == 0 ? Due(~summary & raw(Due::none)) : Due::now;
}

void summarize(ReturnIndex& index, std::uint64_t marks, Due first) {
  index.summary.store(marks << due_bits | (~raw(first) & raw(Due::none)), relaxed);
}

}  // namespace

void free_extent(Segment& queue, Record& record, State state) {
  // From here on the message cannot come back, so the reaper may repeat the rest.
  record.state.store(state.in_phase(Phase::spent).bits, release);
  const ExtentRef extent = record.extent();
  BlockPool(queue).vacate(queue.chunk(ChunkId(extent.chunk)), ChunkWord{extent.word});
}

void give_up(Segment& queue, Slot& slot, const Claim& claim, State next) {
  const Tally returned{slot.returned.load(relaxed)};
  if (queue.board().seat() != Seat::daemon || !returned.ends_with(claim.state.claim())) {
    slot.returned.store(returned.with(claim.state.claim()).bits, release);
  }
  if (next.phase() == Phase::dead) {
    // After `returned`, so that the count of those that wait errs on the high side.
    slot.buried.store(Tally{slot.buried.load(relaxed)}.with(claim.state.claim()).bits, release);
  } else if (is_weighed(queue)) {
    add_weight(queue, claim.record->weight(next));
  }
  claim.record->state.store(next.bits, release);
}

void requeue(Segment& queue, Slot& slot, const Claim& claim, Due due) {
  give_up(queue, slot, claim, claim.state.returned(due));
  index_return(queue, claim.block, due);
  if (claim.state.has(State::expires)) {
    watch_expiry(queue);
  }
}

void index_return(Segment& queue, ChunkId block, Due due) {
  // From the inside out, and readers look from the outside in.
  queue.chunk(block)->returns.marks.fetch_add(1, acq_rel);
  queue.group_of(block).returns.marks.fetch_add(1, acq_rel);
  queue.header().requeues.fetch_add(1, acq_rel);
  if (due == Due::now) {
    queue.header().undelayed_requeues.fetch_add(1, acq_rel);
  }
}

void Returns::notice(const QueueHeader& header) noexcept {
  const std::uint64_t undelayed = header.undelayed_requeues.load(acquire);
  const std::uint64_t all = header.requeues.load(acquire);
  stale_ |= std::exchange(requeues_, all) != all;
  if (std::exchange(undelayed_requeues_, undelayed) != undelayed) {
    // It may be older than those in the list.
    plan_.clear();
    stale_ = true;
  }
}

const Returns::Entry* Returns::front(Segment& queue, Slot& slot) {
  if (stale_ || next_due_ != Due::none) {
    const Due now = early_ ? Due(raw(Due::none) - 1) : due_at(Clock::now());
    // A list is good for the millisecond that it was made in, so a storm of retries shares one.
    if ((stale_ || next_due_ <= now) && (plan_.empty() || planned_at_ != now)) {
      plan(queue, slot, now);
    }
  }
  return plan_.empty() ? nullptr : &plan_.back();
}

void Returns::find_candidates(Segment& queue, Due now) {
  candidates_.clear();
  queue.for_each_group([&](std::uint32_t group, Place place) {
    ReturnIndex& index = queue.group(group).returns;
    const std::uint64_t marks = index.marks.load(acquire);
    Due first = first_due(index, marks);
    if (first > now) {
      next_due_ = std::min(next_due_, first);
      return true;
    }
    first = Due::none;
    queue.for_each_chunk_of(group, place, [&](const ChunkView& chunk) {
      const Due due = first_due(chunk->returns, chunk->returns.marks.load(acquire));
      const ChunkWord word = chunk.word();
      if (due == Due::none || word.use() != ChunkWord::Use::block) {
        return;
      }
      first = std::min(first, due);
      if (due <= now) {
        const Link newest{queue.lane(word.lane()).newest.load(relaxed)};
        candidates_.push_back({chunk, word, newest.ahead_of(word.value())});
      } else {
        next_due_ = std::min(next_due_, due);
      }
    });
    summarize(index, marks, first);
    return true;
  });
}

bool Returns::scan(Segment& queue, Slot& slot, const Candidate& candidate, Due now) {
  const auto& block = candidate.block;
  const auto word = candidate.word;
  const std::uint64_t marks = block->returns.marks.load(acquire);
  const StrayPin pin(slot, block, word);
  if (!pin) {
    return false;
  }
  Due first = Due::none;
  std::uint64_t done_below = block->done_below.load(acquire);
  // Unless records are dealt, ranked or turned away, claims go in order but for the one that a sole
  // reader may be left.
  const bool in_order = queue.header().deal.load(acquire) == 0 && queue.max_priority() == 0 &&
                        queue.overflow() != Overflow::dead_letter;
  unsigned fresh = 0;
  queue.for_each_record(block, done_below, [&](Record& record, State state) {
    fresh += state.phase() == Phase::fresh ? 1 : 0;
    if (state.phase() == Phase::done && &record == block.record_at(done_below)) {
      done_below += record.load_shape().stride();
    } else if (state.phase() == Phase::returned) {
      first = std::min(first, state.due());
      if (state.due() <= now) {
        const Shape shape = queue.shape_of(record, block.data + block.bytes);
        plan_.push_back({block, word, &record, shape,
                         scanned_ ? record.priority(state, shape) : std::uint8_t{0}});
      } else {
        next_due_ = std::min(next_due_, state.due());
      }
    }
    return !in_order || fresh < 2;
  });
  block->done_below.store(done_below, release);
  summarize(block->returns, marks, first);
  return first <= now;
}

void Returns::list_once() {
  scanned_.emplace();
  plan_.clear();
  stale_ = true;
}

void Returns::scan_news(Segment& queue, Slot& slot, Due now) {
  for (const Candidate& candidate : candidates_) {
    Scanned& last = (*scanned_)[candidate.block.id];
    const std::uint64_t marks = candidate.block->returns.marks.load(acquire);
    const Due others = std::exchange(next_due_, Due::none);
    if (last.word != candidate.word || last.marks != marks || last.next_due <= now) {
      scan(queue, slot, candidate, now);
      last = {candidate.word, marks, next_due_};
    }
    next_due_ = std::min(others, last.next_due);
  }
}

void Returns::plan(Segment& queue, Slot& slot, Due now) {
  plan_.clear();
  next_due_ = Due::none;
  planned_at_ = now;
  stale_ = false;
  find_candidates(queue, now);
  if (scanned_) {
    scan_news(queue, slot, now);
    return;
  }
  std::ranges::sort(candidates_, std::greater{}, [](const Candidate& candidate) {
    return std::pair(candidate.word.lane(), candidate.age);
  });

  // Only each lane's oldest block is read, so the list ends where the first of those does.
  std::optional<Shape> horizon;
  for (auto next = candidates_.begin(); next != candidates_.end();) {
    const std::uint32_t lane = next->word.lane();
    const auto in_lane = [&] { return next != candidates_.end() && next->word.lane() == lane; };
    if (scan(queue, slot, *next++, now) && in_lane()) {
      stale_ = true;
      if (!horizon || plan_.back().shape.is_before(*horizon)) {
        horizon = plan_.back().shape;
      }
      while (in_lane()) {
        ++next;
      }
    }
  }
  if (horizon) {
    std::erase_if(plan_, [&](const Entry& entry) { return horizon->is_before(entry.shape); });
  }
  // Records of one turn are of one lane, and here of one block.
  std::ranges::sort(plan_, [origin = plan_.empty() ? 0 : plan_[0].shape.bits >> 26](
                               const Entry& a, const Entry& b) {
    const auto key = [&](const Entry& entry) {
      return std::pair(static_cast<std::int64_t>(((entry.shape.bits >> 26) - origin) << 26),
                       entry.record);
    };
    return key(a) > key(b);
  });
}

}  // namespace warren::shm
