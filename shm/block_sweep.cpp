// The parts of BlockPool that visit every chunk.

#include "shm/block_pool.hpp"
#include "shm/pin.hpp"

namespace warren::shm {

std::size_t BlockPool::sweep() {
  const SlotLease slot(queue_);
  std::size_t vacated = 0;
  queue_.for_each_chunk([&](const ChunkView& chunk) {
    const ChunkWord word = chunk.word();
    if (word.use() == ChunkWord::Use::block && chunk->entered.load(relaxed) != 0 &&
        chunk->charge.load(relaxed) != 0 && vacate_if_done(*slot, chunk, word)) {
      ++vacated;
    }
  });
  // A queue may grow by a sixteenth between sweeps, which makes their cost constant per block.
  queue_.header().sweep_credit.store(static_cast<std::int64_t>(recount() / 16), relaxed);
  return vacated;
}

bool BlockPool::vacate_if_done(Slot& slot, const ChunkView& block, ChunkWord word) const {
  const StrayPin pin(slot, block, word);
  if (!pin) {
    return false;
  }
  Record* end = queue_.for_each_record(
      block, block->done_below.load(acquire),
      [](const Record&, State state) { return state.phase() == Phase::done; });
  block->done_below.store(end->bytes() - block.data, release);
  return end->load_state().phase() == Phase::seal && vacate(block, word);
}

std::uint64_t BlockPool::recount() {
  QueueHeader& header = queue_.header();
  std::int64_t charged_before = header.charged.load(relaxed);
  std::int64_t committed_before = header.committed.load(relaxed);
  std::uint64_t charged = 0;
  std::uint64_t committed = 0;
  std::uint64_t in_use = 0;
  queue_.for_each_group([&](std::uint32_t group, Place place) {
    std::uint64_t hinted = queue_.group(group).occupied.load(relaxed);
    std::uint64_t occupied = 0;
    queue_.for_each_chunk_of(group, place, [&](const ChunkView& chunk) {
      committed += chunk->committed.load(relaxed);
      if (chunk.word() != ChunkWord::vacant()) {
        charged += chunk->charge.load(relaxed);
        occupied |= std::uint64_t{1} << raw(chunk.id) % group_chunks;
        ++in_use;
      }
    });
    if (hinted != occupied) {
      queue_.group(group).occupied.compare_exchange_strong(hinted, occupied, relaxed, relaxed);
    }
    return true;
  });
  // If others changed a sum meanwhile, this count is stale and a later one does the job.
  header.charged.compare_exchange_strong(charged_before, static_cast<std::int64_t>(charged),
                                         relaxed, relaxed);
  header.committed.compare_exchange_strong(committed_before, static_cast<std::int64_t>(committed),
                                           relaxed, relaxed);
  return in_use;
}

bool BlockPool::trim(Trim which, std::uint64_t keep_blocks) {
  bool more = false;
  queue_.for_each_chunk([&](const ChunkView& chunk) {
    if (chunk->committed.load(relaxed) == 0) {
      return;
    }
    if (keep_blocks != 0 && chunk.bytes == busy_block_bytes()) {
      --keep_blocks;
    } else if (chunk.word() != ChunkWord::vacant()) {
      return;
    } else if (which == Trim::idle && chunk->idle.exchange(1, relaxed) == 0) {
      more = true;
    } else if (try_take(chunk)) {
      release_memory(chunk);
      give_back(chunk);
    }
  });
  return more;
}

void BlockPool::prefault() {
  queue_.for_each_chunk([&](const ChunkView& chunk) {
    // Reading the descriptor maps its page. A trim that races with this at worst finds memory
    // here that it has just returned.
    if (chunk->committed.load(relaxed) == chunk.bytes && chunk.bytes == busy_block_bytes()) {
      commit(chunk.data, chunk.bytes);
    }
  });
}

}  // namespace warren::shm
