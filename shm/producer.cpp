#include "shm/producer.hpp"

#include "shm/census.hpp"
#include "shm/expiry.hpp"
#include "shm/futex.hpp"
#include "shm/reader.hpp"
#include "shm/shared_buffer.hpp"

namespace warren::shm {

namespace {
/// A stream this long is worth the `fence_all` that its consumer pays when it next sleeps.
constexpr std::uint32_t unfenced_streak = 256;
/// Below a million messages a second, borrowing costs too little to matter.
constexpr std::uint32_t earning_streak = 4096;
constexpr Duration earning_time = std::chrono::milliseconds(4);
}  // namespace

struct Producer::Shedder {
  Shedder(Segment& queue, Reader::Options wanted) : options(wanted), reader(queue, wanted) {}

  Reader::Options options;
  Reader reader;
};

Producer::Producer(Segment& queue, Tenure tenure)
    : writer_(queue),
      header_(queue.header()),
      tenure_(tenure),
      is_fenced_remotely_((tenure == Tenure::earn || tenure == Tenure::keep) &&
                          accept_remote_fences()),
      queue_(queue),
      pool_(queue, tenure == Tenure::restore ? BlockPool::Cap::ignore : BlockPool::Cap::obey) {}

Producer::~Producer() {
  if (kept_) {
    set_unfenced(false);
    header_.kept_lanes.fetch_and(~(std::uint64_t{1} << writer_.index()), relaxed);
    writer_.leave();
    if (has_surplus(queue_)) {
      queue_.board().nudge(Nudge::grew, queue_.id());
    }
  }
}

bool Producer::take_lane() {
  if (!writer_.borrow()) {
    return false;
  }
  // Each lane in use costs every receive a load.
  const int kept = std::popcount(header_.kept_lanes.load(relaxed));
  if (tenure_ == Tenure::earn ? kept < max_kept_lanes / 2 && has_earned_lane()
                              : kept < max_kept_lanes && tenure_ != Tenure::borrow) {
    header_.kept_lanes.fetch_or(std::uint64_t{1} << writer_.index(), relaxed);
    kept_ = true;
  }
  return true;
}

bool Producer::has_earned_lane() noexcept {
  if (++borrowed_ % earning_streak != 0) {
    return false;
  }
  const Time now = Clock::now();
  return now - std::exchange(borrowing_since_, now) < earning_time;
}

void Producer::leave_lane() noexcept {
  if (!kept_) {
    writer_.leave();
  }
}

[[gnu::flatten]] std::size_t Producer::append_run(std::span<const Bytes> bodies,
                                                  Bytes envelope) noexcept {
  std::size_t count = 0;
  for (; count < bodies.size(); ++count) {
    const Draft draft{bodies[count], envelope};
    if (!can_append(draft)) {
      break;
    }
    append(draft);
  }
  return count;
}

template <class Attempt>
Room Producer::with_drops(const Attempt& attempt) {
  for (;;) {
    const Room room = attempt();
    // A queue that asks for all the room there is drops only by its caps, whatever others take.
    const bool is_full =
        room == Room::no_bytes || (room == Room::no_memory && queue_.max_bytes() < max_queue_bytes);
    if (!is_full || tenure_ == Tenure::restore || queue_.overflow() != Overflow::drop_oldest) {
      return room;
    }
    // Dead letters take their room until the daemon has moved them.
    if ((takes_dead_letters(queue_, Cause::overflow) && stats_of(queue_).dead != 0) ||
        !shedder(false).shed_chunk()) {
      return room;
    }
  }
}

Room Producer::reserve(const Draft& draft) {
  return with_drops([&] {
    Room room = try_reserve(draft);
    room = room == Room::enough ? reserve_place(draft) : room;
    if (room != Room::enough) {
      cancel();
    }
    return room;
  });
}

Room Producer::lend(std::size_t bytes, ChunkView& extent) {
  return with_drops([&] {
    return queue_.deleted() ? Room::deleted : pool_.take(bytes, BlockPool::Purpose::extent, extent);
  });
}

Room Producer::try_reserve(const Draft& draft) {
  if (queue_.deleted()) {
    return Room::deleted;
  }
  max_inline_bytes_ = std::min(pool_.busy_block_bytes() / 4, Shape::max_body_bytes);
  const bool lent_here = draft.lender == &queue_;
  const std::size_t inline_limit =
      lent_here ? std::min(max_inline_bytes_, max_copied_loan_bytes) : max_inline_bytes_;
  const bool in_extent = draft.body.size() > inline_limit;
  state_ = state_of(draft);
  expiry_ = expiry_of(draft);
  state_.bits |= expiry_ != never ? State::expires : 0;
  if (in_extent || draft.lent) {
    state_.bits |= in_extent ? State::in_extent : State::line_aligned;
  }
  body_bytes_ = in_extent ? sizeof(ExtentRef) : draft.body.size();
  stride_ = stride_of(state_, body_bytes_, draft.envelope.size());

  adopts_extent_ = in_extent && lent_here;
  if (adopts_extent_) {
    extent_ = *draft.extent;
  } else if (in_extent) {
    ChunkView extent{};
    const Room room = pool_.take(
        draft.body.size(),
        draft.buffer != nullptr ? BlockPool::Purpose::stand_in : BlockPool::Purpose::extent,
        extent);
    if (room != Room::enough) {
      return room;
    }
    extent_ = extent;
  }
  if (!hold_lane()) {
    return Room::contended;
  }
  return writer_.fits(stride_) ? Room::enough
                               : writer_.open_block(pool_, stride_, in_extent || lent_here, false);
}

Time Producer::expiry_of(const Draft& draft) const {
  Time expiry = draft.expiry;
  if (tenure_ != Tenure::restore && header_.is_bounded.load(relaxed) != 0) {
    const Duration ttl(header_.ttl.load(relaxed));
    expiry = header_.max_messages.load(relaxed) == 0
                 ? instantly
                 : std::min(expiry, ttl > max_retry_delay * 20 ? never : expiry_after(ttl));
  }
  return stamped_expiry(queue_, expiry);
}

Room Producer::reserve_place(const Draft& draft) {
  if (!is_capped(queue_)) {
    return Room::enough;
  }
  return take_place(
      queue_, writer_.lane(), writer_.number(), static_cast<std::int64_t>(draft.body.size()),
      queue_.overflow() != Overflow::drop_oldest && tenure_ != Tenure::restore, weight_);
}

void Producer::turn_away(Draft draft) {
  // A loan stays with its publisher.
  draft = {.body = draft.body, .envelope = draft.envelope, .lent = draft.lent};
  Reader& reader = shedder(false);
  if (!takes_dead_letters(queue_, Cause::overflow) || try_reserve(draft) != Room::enough) {
    cancel();
    count_missed(queue_);
    return;
  }
  fill(draft);
  // It is committed as held, so no consumer gets it unless this process dies just then.
  const ChunkView block = queue_.chunk(Link{writer_.lane().newest.load(relaxed)}.chunk());
  block->entered.store(1, release);
  reader.shed_unborn(writer_.record(), state_, block.id, [&](State held) {
    state_ = held;
    commit();
  });
  notify();
}

void Producer::fill(const Draft& draft) noexcept {
  if (expiry_ != never) {
    std::memcpy(writer_.record().bytes() + Record::expiry_offset(state_, body_bytes_), &expiry_,
                sizeof expiry_);
  }
  if (!extent_) {
    write(state_, draft.body, draft);
    return;
  }
  if (!adopts_extent_ && draft.buffer == nullptr) {
    std::memcpy(extent_->data, draft.body.data(), draft.body.size());
  }
  const ExtentRef where{draft.body.size(),
                        ChunkWord::attached(writer_.index(), writer_.number()).bits,
                        raw(extent_->id), draft.buffer != nullptr ? raw(draft.buffer->id()) : 0};
  write(state_, bytes_of(where), draft);
}

BufferReference Producer::reference() const noexcept {
  const ExtentRef& where = writer_.record().extent();
  return {queue_.id(), where.chunk, where.word};
}

bool Producer::commit() noexcept {
  if (extent_) {
    // If the commit never comes, the reaper finds this number beyond the lane's last record.
    (*extent_)->word.store(writer_.record().extent().word, release);
    extent_.reset();
  }
  writer_.commit(state_, body_bytes_, stride_);
  weight_ = 0;
  if (expiry_ != never) {
    watch_expiry(queue_);
  }
  return adopts_extent_;
}

void Producer::cancel() {
  if (extent_ && !adopts_extent_) {
    pool_.give_back(*extent_);
  }
  extent_.reset();
  if (weight_ != 0) {
    add_weight(queue_, -std::exchange(weight_, 0));
  }
  if (writer_.has_lane()) {
    writer_.lane().reserved.store(0, release);
    leave_lane();
  }
}

void Producer::notify_slowly(std::size_t count) {
  const Position newest{writer_.index(), writer_.number() - 1};
  leave_lane();
  full_fence();  // Pairs with the fence after announce_sleep.
  const bool capped = header_.is_bounded.load(relaxed) != 0 && is_capped(queue_);
  // With no places, what a consumer does not take at once expires.
  if (capped && queue_.overflow() == Overflow::drop_oldest && tenure_ != Tenure::restore &&
      (header_.max_messages.load(relaxed) != 0 || count_consumers(queue_) == 0)) {
    shedder(true).shed_excess();
  }
  if (has_sleepers(header_)) {
    wake(queue_, count, newest);
    streak_ = 0;
    set_unfenced(false);
  } else if (kept_ && is_fenced_remotely_ && !capped && ++streak_ >= unfenced_streak) {
    set_unfenced(true);
  }
}

void Producer::set_unfenced(bool unfenced) noexcept {
  if (std::exchange(unfenced_, unfenced) == unfenced) {
    return;
  }
  const std::uint64_t bit = std::uint64_t{1} << writer_.index();
  if (unfenced) {
    header_.unfenced_lanes.fetch_or(bit, acq_rel);
    // A consumer that has missed this bit has left its mark where later commits will see it.
    full_fence();
  } else {
    // A consumer that sees the bit clear sees the commits before it.
    header_.unfenced_lanes.fetch_and(~bit, acq_rel);
  }
}

Reader& Producer::shedder(bool ranks) {
  const Reader::Options options = Reader::shedding(queue_, ranks);
  if (!shedder_ || shedder_->options != options) {
    shedder_.reset();  // The daemon has one slot.
    shedder_ = std::make_unique<Shedder>(queue_, options);
  }
  return shedder_->reader;
}

void Producer::prepare() {
  if (queue_.deleted() || !hold_lane()) {
    return;
  }
  // Without room, publishing finds that out for itself.
  if (!writer_.fits(pool_.quiet_block_bytes())) {
    writer_.open_block(pool_, line_bytes, false, true);
  }
  leave_lane();
  pool_.stock(stocked_blocks - 1);
  pool_.prefault();
  if (queue_.overflow() == Overflow::drop_oldest) {
    shedder(is_capped(queue_));
  }
}

}  // namespace warren::shm
