#include "shm/repair.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "shm/census.hpp"
#include "shm/producer.hpp"
#include "shm/reader.hpp"
#include "shm/shared_buffer.hpp"

namespace warren::shm {

namespace {

void reap_lane(Segment& queue, std::uint32_t index) {
  LaneWriter writer(queue);
  writer.inherit(index);
  queue.header().kept_lanes.fetch_and(~(std::uint64_t{1} << index), relaxed);
  queue.header().unfenced_lanes.fetch_and(~(std::uint64_t{1} << index), acq_rel);
  queue.announce_change();
  const ChunkWord uncommitted = ChunkWord::attached(index, writer.number());
  queue.for_each_chunk([&](const ChunkView& chunk) {
    if (chunk.word() == uncommitted) {
      BlockPool(queue).vacate(chunk, uncommitted);
    }
  });
}

void reap_chunks(Segment& queue, Seat dead) {
  const BlockPool pool(queue);
  queue.for_each_chunk([&](const ChunkView& chunk) {
    if (chunk.word() == ChunkWord::taken(dead)) {
      // It may have memory that was never counted.
      if (!is_pinned(queue, chunk)) {
        pool.release_memory(chunk);
      }
      pool.vacate(chunk, ChunkWord::taken(dead));
    }
  });
}

/// A held record keeps its block from being vacated, so these need no pin once found.
std::vector<Claim> find_claims(Segment& queue, std::uint32_t holder,
                               std::vector<ChunkView>& notes) {
  const SlotLease own(queue);
  std::vector<Claim> claims;
  queue.for_each_chunk([&](const ChunkView& block) {
    const ChunkWord word = block.word();
    if (word.is_note()) {
      notes.push_back(block);
    }
    if (word.use() != ChunkWord::Use::block || block->entered.load(acquire) == 0) {
      return;
    }
    const StrayPin pin(*own, block, word);
    if (!pin) {
      return;
    }
    bool returned = false;
    queue.for_each_record(block, block->done_below.load(acquire), [&](Record& record, State state) {
      returned |= state.phase() == Phase::returned;
      if (state.phase() == Phase::dead) {
        // The holder, or the last daemon, may have died with the flag clear.
        block->has_dead.store(1, release);
      }
      if (state.is_held_by(holder)) {
        claims.push_back({&record, state, block.id});
      }
      return true;
    });
    if (returned) {
      // The holder may have died between a requeue and its marks.
      index_return(queue, block.id, Due::now);
    }
  });
  return claims;
}

/// A record that is held is not dead, so its note was left by a burial or a move that was cut
/// short.
void free_notes(Segment& queue, const std::vector<ChunkView>& notes,
                const std::vector<Claim>& claims) {
  if (notes.empty()) {
    return;
  }
  std::set<std::uint64_t> words;
  for (const Claim& claim : claims) {
    words.insert(ChunkWord::note(queue.chunk(claim.block).offset_of(*claim.record)).bits);
  }
  for (const ChunkView& note : notes) {
    if (const ChunkWord word = note.word(); words.contains(word.bits)) {
      BlockPool(queue).vacate(note, word);
    }
  }
}

/// Completes the claim that a dead reader had announced, since others may have left it the record.
void claim_for(Segment& queue, std::uint32_t holder, Position reserved) {
  const SlotLease own(queue);
  queue.for_each_chunk([&](const ChunkView& block) {
    const ChunkWord word = block.word();
    if (word.use() != ChunkWord::Use::block || word.lane() != reserved.lane ||
        reserved.number - block->first_number.load(relaxed) >= block.bytes / line_bytes) {
      return;
    }
    const StrayPin pin(*own, block, word);
    if (!pin) {
      return;
    }
    std::uint64_t number = block->first_number.load(relaxed);
    queue.for_each_record(block, 0, [&](Record& record, State state) {
      if (number == reserved.number && state.phase() == Phase::fresh) {
        const State held = state.claimed(State::holding(Phase::held, holder),
                                         queue.slot(holder).claimed.load(relaxed) + 1);
        if (record.state.compare_exchange_strong(state.bits, held.bits, acq_rel, relaxed) &&
            is_weighed(queue)) {
          add_weight(queue, -record.weight(held));
        }
      }
      return number++ < reserved.number;
    });
  });
}

std::size_t reap_slot(Segment& queue, std::uint32_t index) {
  Slot& slot = queue.slot(index);
  withdraw_sleep(queue, index);
  Rotation::leave(queue, slot);
  std::ranges::for_each(slot.pins, unpin);
  unpin(slot.stray_pin);

  if (const auto reserved = Claimant::reserved_for(queue, index)) {
    claim_for(queue, index, *reserved);
  }
  Claimant::dismiss(queue, index);

  std::vector<ChunkView> notes;
  std::vector<Claim> claims = find_claims(queue, index, notes);
  free_notes(queue, notes, claims);
  const auto numbered = [](std::uint64_t number) {
    return [=](const Claim& claim) {
      return claim.state.claim() == (number & low_bits(State::claim_bits));
    };
  };
  // One claim may not be counted yet, and one requeue may be counted already; that goes first.
  const std::uint64_t next_claim = slot.claimed.load(relaxed) + 1;
  if (std::ranges::any_of(claims, numbered(next_claim))) {
    slot.claimed.store(next_claim, release);
  }
  std::ranges::partition(claims, numbered(slot.returned.load(relaxed)));
  // A burial, or the daemon's claim of a dead record, may be counted and not have happened.
  if (const Tally buried{slot.buried.load(relaxed)}; std::ranges::any_of(
          claims, [&](const Claim& claim) { return buried.ends_with(claim.state.claim()); })) {
    slot.buried.store(buried.undone().bits, release);
  }
  const Tally exhumed{index == daemon_slot ? queue.header().exhumed.load(relaxed) : 0};
  if (exhumed.ends_with(slot.claimed.load(relaxed) + 1)) {
    queue.header().exhumed.store(exhumed.undone().bits, release);
  }

  std::size_t requeued = 0;
  for (const Claim& claim : claims) {
    const Claim failed{claim.record, claim.state.failed(), claim.block};
    if (claim.state.phase() != Phase::held) {
      finish(queue, claim);
    } else if (is_out_of_attempts(queue, failed.state)) {
      bury(queue, slot, failed, Cause::max_attempts, "its consumer died");
    } else {
      requeue(queue, slot, failed, Due::now);
      ++requeued;
    }
  }
  // What the counters still show as held was finished without being counted.
  const bool moved = exhumed.ends_with(slot.claimed.load(relaxed));
  auto& by_daemon = moved ? slot.dead_lettered : slot.dropped;
  (index == daemon_slot ? by_daemon : slot.acked_elsewhere).fetch_add(held_by(slot), acq_rel);
  queue.announce_change();
  // Last, so that a consumer which takes over gets those messages before newer ones.
  dismiss(queue, slot);
  slot.owner.store(Seat::none, release);
  return requeued;
}

}  // namespace

std::size_t reap(Segment& queue, Seat dead) {
  std::size_t requeued = 0;
  bool had_part = false;
  for (std::uint32_t index = 0, slots = queue.slots_used(); index < slots; ++index) {
    if (queue.slot(index).owner.load(acquire) == dead) {
      requeued += reap_slot(queue, index);
      had_part = true;
    }
  }
  for (std::uint32_t index = 0; index < max_lanes; ++index) {
    if (queue.lane(index).owner.load(acquire) == dead) {
      reap_lane(queue, index);
      had_part = true;
    }
  }
  shed_excess(queue);
  // It may have died between a commit and its ring, or just after being woken itself.
  if (had_part) {
    wake_all(queue);
  } else {
    wake_if_ready(queue);
  }
  reap_chunks(queue, dead);
  BlockPool(queue).sweep();
  return requeued;
}

void wake_if_ready(Segment& queue) {
  // The counters would not do: a stopped producer can leave them one short.
  if (has_sleepers(queue.header()) && Reader(queue, {}).has_message()) {
    wake_all(queue);
  }
}

void close_idle_lanes(Segment& queue) {
  BlockPool pool(queue);
  QueueHeader& header = queue.header();
  for_each_bit(header.open_lanes.load(acquire), [&](std::uint32_t index) {
    LaneWriter writer(queue);
    if (!writer.borrow(index)) {
      return;
    }
    writer.close_if_drained(pool);
    pool.sweep();
    bool has_blocks = false;
    queue.for_each_chunk([&](const ChunkView& chunk) {
      has_blocks |= chunk.word().use() == ChunkWord::Use::block && chunk.word().lane() == index;
    });
    if (!has_blocks) {
      header.open_lanes.fetch_and(~(std::uint64_t{1} << index), acq_rel);
      queue.announce_change();
    }
  });
}

bool shrink(Segment& queue, BlockPool::Trim which) {
  BlockPool pool(queue);
  pool.sweep();
  const std::uint64_t kept = std::popcount(queue.header().kept_lanes.load(relaxed));
  const std::uint64_t stock = which == BlockPool::Trim::idle ? kept * Producer::stocked_blocks : 0;
  return pool.trim(which, std::max(pool.preallocated_blocks(), stock));
}

void dissolve(Segment& queue) {
  // Clients that have the file mapped keep it in being.
  Reader(queue, {.spends = true}).purge();
  close_idle_lanes(queue);
  BlockPool pool(queue);
  pool.sweep();
  pool.trim(BlockPool::Trim::all, 0);
  mark_held_buffers(queue);
}

}  // namespace warren::shm
