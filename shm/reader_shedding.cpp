// The parts of Reader that end messages which no consumer has asked for.

#include "shm/census.hpp"
#include "shm/reader.hpp"

namespace warren::shm {

Time Reader::expire(Time now, std::size_t max) {
  enlist();
  has_message();
  Time next = never;
  std::size_t left = 0;
  // Whether the record is out of the way.
  const auto end = [&](Record& record, const ChunkView& block, Phase phase) {
    const State state = record.load_state();
    const Time expiry = queue_.expiry_of(record, state, block);
    if (state.phase() == phase && (expiry > now || left-- == 0)) {
      next = std::min(next, expiry);
      return false;
    }
    if (Claim claim{}; state.phase() == phase && take(record, state, block.id, claim)) {
      reject(claim, Cause::expired, {});
    }
    return true;
  };
  left = max;
  if (ranking_) {
    while (has_message()) {
      const auto first = ranking_->first();
      if (!first) {
        break;
      }
      if (const StrayPin pin(*slot_, first->block, first->word);
          pin && !end(*first->record, first->block, first->phase)) {
        break;
      }
    }
    return next;
  }
  for (; const Returns::Entry* entry = returns_.front(queue_, *slot_); returns_.pop()) {
    const StrayPin pin(*slot_, entry->block, entry->word);
    if (pin && !end(*entry->record, entry->block, Phase::returned)) {
      break;
    }
  }
  for (Cursor& cursor : cursors_) {
    left = max;
    while (seek(cursor) && end(cursor.record(), cursor.view(), Phase::fresh)) {
    }
  }
  return next;
}

std::size_t Reader::purge() {
  // Bounded, so that a producer cannot keep this going.
  const std::uint64_t ready = count_ready(queue_);
  std::size_t dropped = 0;
  for (Claim claim{}; dropped < ready && try_claim(claim); ++dropped) {
    drop(claim);
  }
  has_message();  // Crosses a seal, which vacates the block.
  return dropped;
}

void Reader::shed(const Claim& claim) {
  claim.state.phase() == Phase::spent ? drop(claim) : reject(claim, Cause::overflow, {});
}

bool Reader::shed_chunk() {
  Claim claim{};
  if (!try_claim(claim)) {
    return false;
  }
  const ChunkId block = claim.block;
  for (;;) {
    shed(claim);
    Cursor* next = claim.state.has(State::in_extent | State::redelivered) ? nullptr : oldest();
    if (next == nullptr || next->block() != block || !try_claim(claim)) {
      return true;
    }
  }
}

void Reader::shed_excess() {
  enlist();
  for (Claim claim{}; has_too_much(queue_) && try_claim(claim);) {
    shed(claim);
  }
  while (has_too_many(queue_) && has_message()) {
    Claim claim{};
    if (ranking_ ? try_claim(claim) : search_returns(&claim)) {
      shed(claim);
      continue;
    }
    // The counters lag behind claims. Counting from the record itself never sheds one of the
    // newest, whoever else is shedding or claiming.
    Cursor* first = oldest();
    std::uint64_t fresh = 0;
    for (const Cursor& cursor : cursors_) {
      fresh += cursor.unread(queue_);
    }
    if (ranking_ || first == nullptr || fresh <= header_.max_messages.load(relaxed)) {
      return;
    }
    const State state = first->record().load_state();
    if (state.phase() == Phase::fresh && take(*first, state, claim)) {
      shed(claim);
    }
  }
}

void shed_excess(Segment& queue) {
  if (queue.overflow() == Overflow::drop_oldest && (has_too_many(queue) || has_too_much(queue))) {
    Reader(queue, Reader::shedding(queue, true)).shed_excess();
  }
}

}  // namespace warren::shm
