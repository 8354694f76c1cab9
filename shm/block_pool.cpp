#include "shm/block_pool.hpp"

#include <vector>

#include "shm/census.hpp"
#include "shm/pin.hpp"

namespace warren::shm {

namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t smallest_chunk = std::uint64_t{1} << Place::min_size_log2;

std::uint64_t bit_of(ChunkId chunk) { return std::uint64_t{1} << raw(chunk) % group_chunks; }

std::int64_t signed_bytes(std::uint64_t bytes) { return static_cast<std::int64_t>(bytes); }

std::uint64_t load_sum(const Atomic<std::int64_t>& sum) {
  return std::max<std::int64_t>(sum.load(relaxed), 0);
}

/// What a chunk of this size commits when `bytes` of it are used.
std::uint64_t footprint(std::uint64_t bytes) {
  const std::uint64_t chunk = std::bit_ceil(std::max(bytes, smallest_chunk));
  return std::min(chunk, round_up(std::max(bytes, smallest_chunk), page_bytes()));
}

}  // namespace

std::uint64_t BlockPool::busy_block_bytes() const noexcept {
  return std::clamp<std::uint64_t>(std::bit_floor(queue_.max_bytes() / 16), smallest_chunk,
                                   64 << 10);
}

std::uint64_t BlockPool::quiet_block_bytes() const noexcept {
  const std::uint64_t busy = busy_block_bytes();
  return preallocated_blocks() != 0 ? busy : std::min<std::uint64_t>(busy, 8 << 10);
}

std::uint64_t BlockPool::preallocated_blocks() const noexcept {
  // Beyond `max_bytes` there are the open blocks, and those that are vacant but still pinned.
  return queue_.header().preallocate.load(relaxed) != 0
             ? queue_.max_bytes() / busy_block_bytes() + 4
             : 0;
}

bool BlockPool::try_charge(std::uint64_t bytes, std::uint64_t headroom) const noexcept {
  auto& charged = queue_.header().charged;
  std::int64_t before = charged.load(relaxed);
  do {
    if (cap_ == Cap::obey && before > 0 && before + bytes + headroom > queue_.max_bytes()) {
      return false;
    }
  } while (!charged.compare_exchange_weak(before, before + signed_bytes(bytes), relaxed, relaxed));
  return true;
}

bool BlockPool::charge(std::uint64_t bytes, std::uint64_t headroom) {
  return try_charge(bytes, headroom) || (sweep_if_changed() && try_charge(bytes, headroom));
}

void BlockPool::charge_anyway(std::uint64_t bytes) const noexcept {
  queue_.header().charged.fetch_add(signed_bytes(bytes), relaxed);
}

void BlockPool::refund(std::uint64_t bytes) const noexcept {
  if (bytes != 0) {
    queue_.header().charged.fetch_sub(signed_bytes(bytes), relaxed);
  }
}

bool BlockPool::sweep_if_changed() {
  const std::uint64_t state = count_finished(queue_) + (load_sum(queue_.header().charged) << 24);
  if (std::exchange(swept_at_, state) == state) {
    return false;
  }
  sweep();
  return true;
}

Room BlockPool::take(std::uint64_t bytes, Purpose purpose, ChunkView& taken) {
  const std::uint64_t cost = footprint(bytes);
  bytes = purpose == Purpose::stand_in ? 0 : cost;
  const unsigned size_log2 = std::bit_width(footprint(bytes) - 1);
  auto chunk = take_vacant(size_log2);
  if (chunk && (*chunk)->committed.load(relaxed) < bytes &&
      queue_.header().sweep_credit.fetch_sub(1, relaxed) <= 0 && sweep() != 0) {
    give_back(*chunk);
    chunk = take_vacant(size_log2);
  }
  for (bool trimmed = false;; trimmed = true) {
    if (chunk) {
      if (purpose == Purpose::extent || purpose == Purpose::stand_in) {
        if (!charge(cost, 0)) {
          give_back(*chunk);
          return Room::no_bytes;
        }
        (*chunk)->charge.store(cost, relaxed);
      }
      if (grow(*chunk, bytes)) {
        (*chunk)->idle.store(0, relaxed);
        taken = *chunk;
        return Room::enough;
      }
      give_back(*chunk);
    }
    if (trimmed) {
      queue_.board().nudge(Nudge::pressure, queue_.id(), queue_.board().page().pressure_nudged_at,
                           50ms);
      return Room::no_memory;
    }
    sweep_if_changed();
    trim(Trim::all, preallocated_blocks());
    chunk = take_vacant(size_log2);
  }
}

std::optional<ChunkView> BlockPool::take_vacant(unsigned size_log2) {
  for (;;) {
    std::optional<ChunkView> found;
    std::uint32_t groups = 0;
    std::uint64_t end = groups_offset;
    // Lowest first: a steady stream then stays in a few warm chunks, and the rest can be trimmed.
    queue_.for_each_group([&](std::uint32_t index, Place place) {
      groups = index + 1;
      end = place.end();
      if (place.size_log2() == size_log2) {
        std::uint64_t vacant = ~queue_.group(index).occupied.load(relaxed) &
                               ~std::uint64_t{0} >> (group_chunks - place.chunks());
        for (; vacant != 0 && !found; vacant &= vacant - 1) {
          const auto chunk = queue_.chunk(ChunkId(index * group_chunks + std::countr_zero(vacant)));
          if (try_take(chunk)) {
            found = chunk;
          }
        }
      }
      return !found;
    });
    if (found || !add_group(groups, Place{end | size_log2})) {
      return found;
    }
  }
}

bool BlockPool::try_take(const ChunkView& chunk) const {
  std::uint64_t word = chunk->word.load(relaxed);
  if (ChunkWord{word} != ChunkWord::vacant() ||
      !chunk->word.compare_exchange_strong(word, ChunkWord::taken(queue_.board().seat()).bits,
                                           acquire, relaxed)) {
    return false;
  }
  chunk->charge.store(0, relaxed);
  if (is_pinned(queue_, chunk)) {
    chunk->word.store(ChunkWord::vacant().bits, release);
    return false;
  }
  queue_.group_of(chunk.id).occupied.fetch_or(bit_of(chunk.id), relaxed);
  return true;
}

bool BlockPool::add_group(std::uint32_t index, Place place) const {
  // The entry after this one ends the table, so it needs memory too.
  if (index == max_groups || !commit(&queue_.group(index + 1), sizeof(Group)) ||
      !commit(queue_.at(place.offset(), place.end() - place.offset()), page_bytes())) {
    return false;
  }
  std::uint64_t absent = 0;
  queue_.group(index).place.compare_exchange_strong(absent, place.bits, acq_rel, acquire);
  return true;
}

void BlockPool::consider_overdraft() noexcept {
  // A share for each queue, so that in a chain of them the first leaves room for the last.
  constexpr std::uint64_t share = std::uint64_t{1} << 20;
  const std::uint64_t limit = queue_.board().memory_limit();
  may_overdraw_ = load_sum(queue_.header().committed) < share &&
                  queue_.board().memory_bytes() < limit + std::max(limit / 16, 4 * share);
}

bool BlockPool::grow(const ChunkView& chunk, std::uint64_t bytes) {
  const std::uint64_t before = chunk->committed.load(relaxed);
  if (before >= bytes) {
    return true;
  }
  QueueHeader& header = queue_.header();
  const std::uint64_t more = bytes - before;
  const std::uint64_t total = load_sum(header.committed) + more;
  if (cap_ == Cap::obey && total > queue_.max_bytes() + 8 * busy_block_bytes()) {
    // Messages have changed size, and chunks of the old size hold the memory.
    trim(Trim::all, preallocated_blocks());
  }
  if (!queue_.board().take_memory(more, total <= baseline_bytes || may_overdraw_)) {
    return false;
  }
  header.committed.fetch_add(signed_bytes(more), relaxed);
  const bool got = commit(chunk.data, bytes);
  chunk->committed.store(bytes, relaxed);
  if (!got) {
    release_memory(chunk);
  } else if (total > baseline_bytes) {
    queue_.board().nudge(Nudge::grew, queue_.id(), header.grew_nudged_at, 500ms);
  }
  return got;
}

void BlockPool::release_memory(const ChunkView& chunk) const {
  const std::uint64_t bytes = chunk->committed.exchange(0, relaxed);
  // A chunk that is smaller than a page shares it, and only stops being counted.
  if (chunk.bytes >= page_bytes()) {
    decommit(chunk.data, chunk.bytes);
  }
  queue_.header().committed.fetch_sub(signed_bytes(bytes), relaxed);
  queue_.board().return_memory(std::min(bytes, chunk.bytes));
}

bool BlockPool::vacate(const ChunkView& chunk, ChunkWord expected) const {
  const std::uint64_t charge = chunk->charge.load(relaxed);
  if (!chunk->word.compare_exchange_strong(expected.bits, ChunkWord::vacant().bits, acq_rel,
                                           relaxed)) {
    return false;
  }
  queue_.group_of(chunk.id).occupied.fetch_and(~bit_of(chunk.id), relaxed);
  refund(charge);
  return true;
}

void BlockPool::give_back(const ChunkView& chunk) const {
  vacate(chunk, ChunkWord::taken(queue_.board().seat()));
}

bool BlockPool::stock_up() {
  const std::uint64_t in_use = load_sum(queue_.header().charged) / busy_block_bytes();
  return stock(preallocated_blocks() - std::min(in_use, preallocated_blocks()));
}

bool BlockPool::stock(std::uint64_t blocks) {
  std::vector<ChunkView> taken;
  for (ChunkView block{};
       taken.size() < blocks && take(busy_block_bytes(), Purpose::block, block) == Room::enough;) {
    taken.push_back(block);
  }
  for (const ChunkView& block : taken) {
    give_back(block);
  }
  return taken.size() == blocks;
}

}  // namespace warren::shm
