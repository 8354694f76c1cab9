#include "shm/caps.hpp"

#include "shm/census.hpp"
#include "shm/pin.hpp"

namespace warren::shm {

namespace {

std::int64_t weight_in(std::uint64_t word) {
  return static_cast<std::int64_t>(word << (64 - weight_bits)) >> (64 - weight_bits);
}

}  // namespace

Room take_place(const Segment& queue, Lane& lane, std::uint64_t number, std::int64_t bytes,
                bool obeys, std::int64_t& weight) {
  if (!obeys && !is_weighed(queue)) {
    return Room::enough;
  }
  QueueHeader& header = queue.header();
  lane.reserved.store(number + 1, release);
  full_fence();  // Of two producers that want the last place, at least one sees the other.
  std::uint64_t word = header.ready_bytes.load(acquire);
  const std::uint64_t reserved = count_reserved(queue);
  const std::uint64_t waiting = count_waiting(queue);
  if (const std::uint64_t cap = header.max_messages.load(relaxed);
      obeys && waiting + reserved > cap) {
    return waiting >= cap ? Room::no_messages : Room::contended;
  }
  if (!is_weighed(queue)) {
    return Room::enough;
  }
  if (weight_in(word) != 0 && waiting == 0 && reserved == 1) {
    header.ready_bytes.compare_exchange_strong(word, word - weight_in(word), acq_rel, relaxed);
  }
  add_weight(queue, weight = bytes);
  if (obeys && has_too_much(queue)) {
    return count_reserved(queue) > 1 ? Room::contended : Room::no_ready_bytes;
  }
  return Room::enough;
}

bool has_too_many(const Segment& queue) {
  const std::uint64_t cap = queue.header().max_messages.load(relaxed);
  return cap != no_cap && count_waiting(queue) > cap;
}

bool has_too_much(const Segment& queue) noexcept {
  const std::int64_t sum = weight_in(queue.header().ready_bytes.load(acquire));
  return sum > 0 && static_cast<std::uint64_t>(sum) > queue.header().max_ready_bytes.load(relaxed);
}

void weigh_backlog(Segment& queue) {
  const SlotLease slot(queue);
  std::uint64_t sum = 0;
  queue.for_each_chunk([&](const ChunkView& block) {
    const ChunkWord word = block.word();
    if (const StrayPin pin(*slot, block, word); pin && word.use() == ChunkWord::Use::block) {
      queue.for_each_record(block, 0, [&](Record& record, State state) {
        const bool waits = state.phase() == Phase::fresh || state.phase() == Phase::returned;
        sum += waits ? record.weight(state) : 0;
        return true;
      });
    }
  });
  queue.header().ready_bytes.store(sum, release);
}

}  // namespace warren::shm
