#include "shm/lane.hpp"

#include "shm/pin.hpp"

namespace warren::shm {

namespace {
/// A lane that has filled this many small blocks gets large ones.
constexpr std::uint32_t quiet_blocks = 4;
/// Never the counter's value, so a lane's first commit takes a turn.
constexpr std::uint64_t no_turn = ~std::uint64_t{0};
}  // namespace

bool LaneWriter::borrow() {
  for (std::uint32_t index = 0; index < max_lanes; ++index) {
    if (borrow(index)) {
      return true;
    }
  }
  return false;
}

bool LaneWriter::borrow(std::uint32_t index) {
  Lane& lane = queue_.lane(index);
  Seat owner = lane.owner.load(relaxed);
  if (owner != Seat::none ||
      !lane.owner.compare_exchange_strong(owner, queue_.board().seat(), acquire, relaxed)) {
    return false;
  }
  enter(index);
  const std::uint64_t at = lane.write_at.load(relaxed);
  const std::uint64_t end = lane.write_end.load(relaxed);
  if (at != end) {
    if (at < groups_offset || at > end || end - at > 256 << 10 || (at | end) % line_bytes != 0) {
      queue_.fail_corrupt();
    }
    try {
      at_ = queue_.at(at, end - at);
    } catch (...) {
      std::exchange(lane_, nullptr)->owner.store(Seat::none, release);
      throw;
    }
    end_ = at_ + (end - at);
  }
  return true;
}

void LaneWriter::enter(std::uint32_t index) {
  index_ = index;
  lane_ = &queue_.lane(index);
  // Stored plus one, so that a new lane has no turn.
  turn_ = lane_->turn.load(relaxed) + no_turn;
  published_ = lane_->published.load(relaxed);
  at_ = end_ = cleared_ = nullptr;
  unbroken_ = 0;
}

void LaneWriter::leave() noexcept {
  if (lane_ != nullptr) {
    lane_->write_at.store(lane_->write_end.load(relaxed) - (end_ - at_), relaxed);
    lane_->turn.store(turn_ - no_turn, relaxed);
    lane_->owner.store(Seat::none, release);  // Pairs with borrow.
    lane_ = nullptr;
    at_ = end_ = nullptr;
  }
}

void LaneWriter::write_in(const ChunkView& block, Record* at) noexcept {
  at_ = cleared_ = at->bytes();
  end_ = block.data + block.bytes;
  lane_->write_end.store(block.offset + block.bytes, relaxed);
}

void LaneWriter::seal(Link next) noexcept {
  record().shape.store(next.bits, relaxed);
  record().state.store(State::of(Phase::seal).bits, release);
  at_ = end_ = nullptr;
}

Room LaneWriter::open_block(BlockPool& pool, std::size_t stride, bool paid, bool busy) {
  const std::uint32_t opened = lane_->blocks_opened.load(relaxed);
  std::uint64_t bytes = pool.quiet_block_bytes();
  if (busy || opened >= quiet_blocks || stride > bytes / 4) {
    bytes = std::max(pool.busy_block_bytes(), std::bit_ceil(stride + line_bytes));
  }
  ChunkView block{};
  if (const Room room = pool.take(bytes, BlockPool::Purpose::block, block); room != Room::enough) {
    return room;
  }

  // A block counts against `max_bytes` once it is sealed, so that open blocks which readers have
  // drained never make a queue full.
  const Link newest{lane_->newest.load(relaxed)};
  const std::optional<ChunkView> full =
      at_ != nullptr ? std::optional(queue_.chunk(newest.chunk())) : std::nullopt;
  const std::uint64_t cost = full ? full->bytes : 0;
  if (paid) {
    pool.charge_anyway(cost);
  } else if (!pool.charge(cost, bytes)) {
    pool.give_back(block);
    return Room::no_bytes;
  }

  const Link link = Link::to(newest.sequence() + 1, block.id);
  block.record_at(0)->state.store(0, relaxed);
  block->first_number.store(published_, relaxed);
  block->done_below.store(0, relaxed);
  block->entered.store(0, relaxed);
  block->former_lane.store(index_ + 1, relaxed);
  if (full) {
    (*full)->charge.store(cost, relaxed);
    seal(link);
  }
  // A reader that follows the seal before these stores finds no such block, and waits for `newest`.
  block->word.store(ChunkWord::block(index_, link.sequence()).bits, release);
  lane_->newest.store(link.bits, release);
  lane_->blocks_opened.store(busy ? quiet_blocks : std::min(opened + 1, quiet_blocks), relaxed);
  write_in(block, block.record_at(0));
  prefetch_for_write(at_, std::min(at_ + fetch_ahead_bytes, end_));

  const std::uint64_t bit = std::uint64_t{1} << index_;
  if ((header_.open_lanes.load(relaxed) & bit) == 0) {
    header_.used_lanes.fetch_or(bit, acq_rel);
    header_.open_lanes.fetch_or(bit, acq_rel);
    queue_.announce_change();
  }
  return Room::enough;
}

void LaneWriter::close_if_drained(BlockPool& pool) {
  if (at_ == nullptr) {
    return;
  }
  // An open block is never vacated, so its writer needs no pin.
  const ChunkView block = queue_.chunk(Link{lane_->newest.load(relaxed)}.chunk());
  Record* end = queue_.for_each_record(
      block, 0, [](const Record&, State state) { return state.phase() == Phase::done; });
  if (end->load_state().phase() == Phase::unwritten) {
    at_ = end->bytes();
    pool.charge_anyway(block.bytes);
    block->charge.store(block.bytes, relaxed);
    block->entered.store(1, relaxed);
    seal(Link{0});
    lane_->blocks_opened.store(0, relaxed);
  }
}

void LaneWriter::inherit(std::uint32_t index) {
  queue_.lane(index).owner.store(queue_.board().seat(), relaxed);
  enter(index);
  turn_ = no_turn;
  lane_->reserved.store(0, relaxed);

  // The owner may have died between opening a block and saying so.
  Link newest{lane_->newest.load(acquire)};
  const ChunkWord unannounced = ChunkWord::block(index, newest.sequence() + 1);
  std::optional<ChunkView> last;
  queue_.for_each_chunk([&](const ChunkView& chunk) {
    if (chunk.word() == unannounced) {
      newest = Link::to(unannounced.value(), chunk.id);
      lane_->newest.store(newest.bits, release);
      last = chunk;
    } else if (chunk.word() == ChunkWord::block(index, newest.sequence())) {
      last = chunk;
    }
  });
  if (!last) {
    return;
  }
  header_.used_lanes.fetch_or(std::uint64_t{1} << index, acq_rel);
  header_.open_lanes.fetch_or(std::uint64_t{1} << index, acq_rel);

  const SlotLease slot(queue_);
  // A block that is gone was sealed, and `published` was exact by then.
  if (const StrayPin pin(*slot, *last, ChunkWord::block(index, newest.sequence())); pin) {
    published_ = (*last)->first_number.load(relaxed);
    Record* end = queue_.for_each_record(*last, 0, [&](const Record&, State) {
      ++published_;
      return true;
    });
    lane_->published.store(published_, release);
    if (end->load_state().phase() == Phase::unwritten) {
      (*last)->charge.store(0, relaxed);
      write_in(*last, end);
    }
  }
}

}  // namespace warren::shm
