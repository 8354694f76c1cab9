#include "shm/dead_letter.hpp"

#include <algorithm>
#include <cstring>

#include "shm/block_pool.hpp"
#include "shm/pin.hpp"

namespace warren::shm {

namespace {

using namespace std::chrono_literals;

struct Note {
  std::uint32_t bytes;
  std::array<char, max_reason_bytes> text;
};

/// One more than the note's chunk, or 0.
std::uint64_t write_note(Segment& queue, const Claim& claim, std::string_view reason) {
  ChunkView chunk{};
  if (reason.empty() ||
      BlockPool(queue).take(sizeof(Note), BlockPool::Purpose::note, chunk) != Room::enough) {
    return 0;
  }
  std::size_t bytes = std::min(reason.size(), max_reason_bytes);
  // A cut never splits a UTF-8 character.
  while (bytes < reason.size() && bytes + 3 > max_reason_bytes && (reason[bytes] & 0xc0) == 0x80) {
    --bytes;
  }
  auto& note = *reinterpret_cast<Note*>(chunk.data);
  note.bytes = reason.copy(note.text.data(), bytes);
  chunk->word.store(ChunkWord::note(queue.chunk(claim.block).offset_of(*claim.record)).bits,
                    release);
  return raw(chunk.id) + 1;
}

}  // namespace

Duration back_off(const Segment& queue, unsigned failures) noexcept {
  constexpr Duration ceiling = 30s;
  const Duration first = std::clamp(Duration(queue.header().retry_delay.load(relaxed)),
                                    Duration::zero(), max_retry_delay);
  return first >= ceiling ? first : std::min(first * (1 << std::min(failures, 27U)), ceiling);
}

bool is_out_of_attempts(const Segment& queue, State state) noexcept {
  const std::uint64_t attempts = queue.header().max_attempts.load(acquire);
  return attempts != 0 && state.failures() >= attempts;
}

bool takes_dead_letters(const Segment& queue, Cause cause) noexcept {
  const DeadEnd end = queue.header().dead_end.load(acquire);
  const bool is_asked_for = cause == Cause::overflow ? queue.overflow() == Overflow::dead_letter
                                                     : cause != Cause::expired;
  return end == DeadEnd::all || (end == DeadEnd::failed && is_asked_for);
}

void bury(Segment& queue, Slot& slot, const Claim& claim, Cause cause, std::string_view reason) {
  const ChunkView block = queue.chunk(claim.block);
  const State dead = claim.state.dead(cause, write_note(queue, claim, reason));
  give_up(queue, slot, claim, dead);
  block->has_dead.exchange(1, acq_rel);  // Pairs with DeadRecords.
  queue.board().nudge(Nudge::died, queue.id(), queue.header().died_nudged_at, 10ms);
}

std::vector<ChunkView> blocks_with_dead(Segment& queue) {
  std::vector<std::pair<std::int64_t, ChunkView>> aged;
  queue.for_each_chunk([&](const ChunkView& chunk) {
    if (chunk->has_dead.load(acquire) != 0) {
      const ChunkWord word = chunk.word();
      aged.emplace_back(Link{queue.lane(word.lane()).newest.load(relaxed)}.ahead_of(word.value()),
                        chunk);
    }
  });
  std::ranges::sort(aged, std::greater{}, [](const auto& entry) { return entry.first; });
  std::vector<ChunkView> blocks;
  blocks.reserve(aged.size());
  for (const auto& [age, block] : aged) {
    blocks.push_back(block);
  }
  return blocks;
}

DeadRecords::DeadRecords(Segment& queue, Slot& slot, const ChunkView& block)
    : queue_(queue), slot_(slot), block_(block) {
  // A later death sets the flag again, and this sees any earlier one.
  block->has_dead.exchange(0, acq_rel);
  const ChunkWord word = block.word();
  if (const StrayPin pin(slot, block, word); pin && word.use() == ChunkWord::Use::block) {
    // A pass may miss one death and find the next. A second finds all that came before those.
    const std::uint64_t start = block->done_below.load(acquire);
    const Record* last = nullptr;
    queue.for_each_record(block, start, [&](const Record& record, State state) {
      last = state.phase() == Phase::dead ? &record : last;
      return true;
    });
    queue.for_each_record(block, start, [&](Record& record, State state) {
      if (state.phase() == Phase::dead && last != nullptr) {
        records_.push_back({&record, state, block.id});
      }
      return last != nullptr && &record != last;
    });
  }
}

DeadRecords::~DeadRecords() {
  if (!records_.empty()) {
    block_->has_dead.store(1, release);
  }
}

std::optional<ChunkView> DeadRecords::note_of(const Claim& dead) const {
  if (dead.state.note() == 0) {
    return std::nullopt;
  }
  const ChunkView note = queue_.chunk(ChunkId(dead.state.note() - 1));
  if (note.word() != ChunkWord::note(block_.offset_of(*dead.record))) {
    queue_.fail_corrupt();
  }
  return note;
}

std::string DeadRecords::reason_of(const Claim& dead) const {
  const auto chunk = note_of(dead);
  if (!chunk) {
    return {};
  }
  queue_.vouch_for(*chunk);
  const auto& note = *reinterpret_cast<const Note*>(chunk->data);
  return {note.text.data(), std::min<std::size_t>(note.bytes, max_reason_bytes)};
}

void DeadRecords::mark_copied(const Claim& dead, bool copied) noexcept {
  dead.record->state.store(dead.state.bits | (copied ? State::copied : 0), release);
}

void DeadRecords::finish_first(std::size_t count) {
  for (const Claim& dead : std::span(records_).first(count)) {
    // The daemon claims it like any reader, so that its death here is repaired like any other.
    const std::uint64_t number = slot_.claimed.load(relaxed) + 1;
    const Claim claim{dead.record,
                      dead.state.claimed(State::holding(Phase::spent, daemon_slot), number),
                      dead.block};
    const auto note = note_of(dead);
    Atomic<std::uint64_t>& exhumed = queue_.header().exhumed;
    exhumed.store(Tally{exhumed.load(relaxed)}.with(number).bits, release);
    dead.record->state.store(claim.state.bits, release);
    slot_.claimed.store(number, release);
    if (note) {
      BlockPool(queue_).vacate(*note, ChunkWord::note(block_.offset_of(*dead.record)));
    }
    finish(queue_, claim);
    slot_.dead_lettered.fetch_add(1, acq_rel);
  }
  records_.erase(records_.begin(), records_.begin() + static_cast<std::ptrdiff_t>(count));
}

}  // namespace warren::shm
