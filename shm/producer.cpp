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
    if ((room != Room::no_bytes && room != Room::no_memory) || tenure_ == Tenure::restore ||
        queue_.overflow() != Overflow::drop_oldest || !dropper().drop_chunk()) {
      return room;
    }
  }
}

Room Producer::reserve(const Draft& draft) {
  return with_drops([&] {
    const Room room = try_reserve(draft);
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
  const Duration ttl(tenure_ == Tenure::restore ? 0 : header_.ttl.load(relaxed));
  expiry_ = std::min(draft.expiry, ttl.count() == 0 ? never : Clock::now() + ttl);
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
  if (!writer_.fits(stride_)) {
    const Room room = writer_.open_block(pool_, stride_, in_extent || lent_here, false);
    if (room != Room::enough) {
      return room;
    }
  }
  return reserve_place();
}

Room Producer::reserve_place() {
  const std::uint64_t cap = header_.max_messages.load(relaxed);
  if (cap == 0 || queue_.overflow() == Overflow::drop_oldest || tenure_ == Tenure::restore) {
    return Room::enough;
  }
  writer_.lane().reserved.store(writer_.number() + 1, release);
  full_fence();  // Of two producers that want the last place, at least one sees the other.
  const std::uint64_t reserved = count_reserved(queue_);
  const std::uint64_t ready = count_ready(queue_);
  if (ready >= cap) {
    return Room::no_messages;
  }
  return ready + reserved > cap ? Room::contended : Room::enough;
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
  if (writer_.has_lane()) {
    writer_.lane().reserved.store(0, relaxed);
    leave_lane();
  }
}

void Producer::notify_slowly(std::size_t count) {
  const Position newest{writer_.index(), writer_.number() - 1};
  leave_lane();
  full_fence();  // Pairs with the fence after announce_sleep.
  const std::uint64_t cap = header_.max_messages.load(relaxed);
  if (cap != 0 && queue_.overflow() == Overflow::drop_oldest && tenure_ != Tenure::restore) {
    dropper().drop_beyond(cap);
  }
  if (has_sleepers(header_)) {
    wake(queue_, count, newest);
    streak_ = 0;
    set_unfenced(false);
  } else if (kept_ && is_fenced_remotely_ && cap == 0 && ++streak_ >= unfenced_streak) {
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

Reader& Producer::dropper() {
  if (!dropper_) {
    dropper_ = std::make_unique<Reader>(queue_, Reader::Options{.spends = true});
  }
  return *dropper_;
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
    dropper();
  }
}

}  // namespace warren::shm
