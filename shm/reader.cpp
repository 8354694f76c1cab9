#include "shm/reader.hpp"

#include "shm/block_pool.hpp"
#include "shm/census.hpp"
#include "shm/fail.hpp"
#include "shm/futex.hpp"

namespace warren::shm {

Reader::Reader(Segment& queue, Options options)
    : header_(queue.header()),
      changes_(header_.changes.load(relaxed) - 1),
      queue_(queue),
      slot_(queue),
      claimed_(slot_->claimed.load(relaxed)),
      holding_(State::holding(options.spends ? Phase::spent : Phase::held, slot_.index())),
      claimant_(queue, slot_.index()),
      drops_(options.role == Role::none),
      returns_(drops_) {
  cursors_.reserve(2);
  if (drops_) {
    return;
  }
  if (options.role == Role::consumer && count_consumers(queue) >= max_consumers) {
    fail(Errc::limit, "queue {:?} has {} consumers, which is the limit; close some", queue.name(),
         max_consumers);
  }
  bid_at_ = accept_remote_fences() ? 0 : bid_at_;
  BlockPool pool(queue);
  if (pool.preallocated_blocks() != 0) {
    pool.prefault();
  }
  slot_->role.store(options.role, release);
  if (options.role == Role::consumer) {
    header_.had_consumer.store(1, release);
  }
  if (has_surplus(queue_)) {
    // The daemon does not watch a backlog that nobody can drain.
    queue.board().nudge(Nudge::grew, queue.id());
  }
  if (options.window != 0) {
    try {
      join(options.window);
    } catch (...) {
      leave();
      throw;
    }
  }
}

void Reader::join(std::uint32_t window) {
  std::array<std::uint64_t, max_lanes> from{};
  for (std::uint32_t lane = 0; lane < max_lanes; ++lane) {
    from[lane] = queue_.lane(lane).published.load(acquire);
  }
  refresh();
  for (Cursor& cursor : cursors_) {
    if (seek(cursor)) {
      from[cursor.lane()] = cursor.number();
    }
  }
  rotation_ = std::make_unique<Rotation>(queue_, slot());
  rotation_->join(window, from);
  refresh();
}

void Reader::leave() noexcept {
  claimant_.leave();
  rest();
  withdraw_sleep(queue_, slot());
  const Role role = slot_->role.exchange(Role::none, acq_rel);
  try {
    Rotation::leave(queue_, *slot_);
    if (role != Role::none && header_.auto_delete.load(relaxed) != 0) {
      full_fence();  // Of two consumers that leave at once, at least one sees that it is the last.
      if (role == Role::consumer && count_consumers(queue_) == 0) {
        end_queue(queue_);
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a damaged queue has nobody to tell
  }
}

void Reader::rest() noexcept {
  for (const Cursor& cursor : cursors_) {
    cursor.rest(*slot_);
  }
  resting_ = true;
  only_ = nullptr;
}

void Reader::enlist() {
  claimant_.enlist();
  if (claimed_ >= bid_at_ && !claimant_.is_sole()) {
    bid_at_ = claimed_ + 256;
    claimant_.bid();
  }
}

void Reader::look_ahead() noexcept {
  for (Cursor& cursor : cursors_) {
    cursor.look_ahead(queue_);
  }
}

void Reader::refresh() {
  changes_ = header_.changes.load(acquire);
  deleted_ = !drops_ && queue_.deleted();
  returns_.notice(header_);
  const std::uint64_t open = header_.open_lanes.load(acquire);
  // A new deal may give this consumer records that it has passed over, so its cursors start again.
  const bool dealt = rotation_ && rotation_->refresh();
  const std::uint64_t kept = dealt ? 0 : lanes_ & open;
  std::erase_if(cursors_, [&](const Cursor& cursor) {
    const bool ends = (kept >> cursor.lane() & 1) == 0;
    if (ends) {
      cursor.rest(*slot_);
    }
    return ends;
  });
  for_each_bit(open & ~kept,
               [&](std::uint32_t lane) { cursors_.emplace_back(queue_, *slot_, lane); });
  lanes_ = open;
  if (dealt) {
    for_each_bit(~open, [&](std::uint32_t lane) {
      rotation_->advance({lane, queue_.lane(lane).published.load(acquire)});
    });
  }
}

bool Reader::seek(Cursor& cursor) {
  bool found = false;
  for (;;) {
    const State state = cursor.record().load_state();
    if (state.phase() == Phase::seal) {
      if (!cursor.cross(queue_, *slot_, !rotation_)) {
        break;
      }
      continue;
    }
    found = state.phase() == Phase::fresh && !claimant_.is_reserved(cursor.position()) &&
            (!rotation_ || rotation_->may_take(cursor.position()));
    if (found || state.phase() == Phase::unwritten) {
      break;
    }
    cursor.skip(queue_, state);
  }
  if (rotation_) {
    rotation_->advance(cursor.position());
  }
  return found;
}

Cursor* Reader::oldest() {
  // Whatever was published before the best record is visible once that is, so every other lane
  // gets a look after it. Starting with the last lane claimed from makes that one round as a rule.
  const std::size_t count = cursors_.size();
  Cursor* best = nullptr;
  std::size_t index = last_cursor_ < count ? last_cursor_ : 0;
  for (std::size_t left = count; left > 0; --left, index = index + 1 == count ? 0 : index + 1) {
    Cursor& cursor = cursors_[index];
    if (seek(cursor) &&
        (best == nullptr || cursor.record().load_shape().is_before(best->record().load_shape()))) {
      best = &cursor;
      last_cursor_ = index;
      left = count;
    }
  }
  return best;
}

bool Reader::search_returns(Claim* claim) {
  while (const Returns::Entry* entry = returns_.front(queue_, *slot_)) {
    const StrayPin pin(*slot_, entry->block, entry->word);
    const State state = pin ? entry->record->load_state() : State{};
    const bool due = state.phase() == Phase::returned && returns_.is_due(state);
    if (due && claim == nullptr) {
      return true;
    }
    const bool taken = due && take(*entry->record, state, entry->block.id, *claim);
    returns_.pop();
    if (taken) {
      return true;
    }
  }
  return false;
}

bool Reader::search(Claim* claim, bool fresh_only) {
  if (claim != nullptr) {
    enlist();
  }
  if (std::exchange(resting_, false)) {
    for (Cursor& cursor : cursors_) {
      cursor.resume(*slot_);
    }
  }
  for (;;) {
    only_ = nullptr;
    Cursor* cursor = oldest();
    if (!is_unchanged()) {
      refresh();
      continue;
    }
    if (deleted_) {
      return false;
    }
    if (!returns_.pending()) {
      const bool is_plain = cursors_.size() == 1 && !rotation_ && claimant_.is_enlisted() &&
                            !claimant_.is_reserved_from(cursors_[0].position());
      only_ = is_plain ? cursors_.data() : nullptr;
    } else if (search_returns(fresh_only ? nullptr : claim)) {
      return !fresh_only;
    }
    if (cursor == nullptr || claim == nullptr) {
      return cursor != nullptr;
    }
    const State state = cursor->record().load_state();
    if (fresh_only && state.has(State::redelivered)) {
      return false;
    }
    if (state.phase() == Phase::fresh && take(*cursor, state, *claim)) {
      if (rotation_) {
        rotation_->advance(cursor->position());
      }
      return true;
    }
  }
}

std::span<const std::byte> Reader::extent_body(const Claim& claim) {
  const ExtentRef where = claim.record->extent();
  try {
    if (where.buffer != 0) {
      return buffers_.body(queue_, BufferId(where.buffer), where.bytes, held_by(*slot_) == 1);
    }
    const ChunkView extent = queue_.chunk(ChunkId(where.chunk));
    if (where.bytes > extent.bytes) {
      queue_.fail_corrupt();
    }
    return {extent.data, where.bytes};
  } catch (const Error& error) {
    // A shortage here is no failure of the message.
    if (error.code() == Errc::corrupt || error.code() == Errc::not_found) {
      retry(claim, {}, error.what());
    } else {
      release_claim(claim);
    }
    throw;
  }
}

void Reader::ack_extent_here(Record& record, State state) {
  finish(queue_, {&record, state, {}});
  count_ack();
}

void Reader::count_observed_ack() {
  wake_observer(queue_);
  count_ack();
}

void Reader::ack_elsewhere(const Claim& claim) {
  finish(queue_, claim);
  slot_->acked_elsewhere.fetch_add(1, acq_rel);
}

void Reader::drop(const Claim& claim) {
  finish(queue_, claim);
  slot_->dropped.fetch_add(1, acq_rel);
}

void Reader::retry(Claim claim, std::optional<Duration> delay, std::string_view reason) {
  const Duration wait = delay ? *delay : back_off(queue_, claim.state.failures());
  claim.state = claim.state.failed();
  if (is_out_of_attempts(queue_, claim.state)) {
    reject(claim, Cause::max_attempts, reason);
  } else {
    give_back(claim, wait.count() == 0 ? Time() : Clock::now() + wait);
  }
}

void Reader::reject(const Claim& claim, Cause cause, std::string_view reason) {
  if (cause == Cause::expired) {
    header_.expired.fetch_add(1, relaxed);
  }
  if (!takes_dead_letters(queue_, cause)) {
    drop(claim);
    return;
  }
  const std::lock_guard lock(requeue_mutex_);
  bury(queue_, *slot_, claim, cause, reason);
}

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

void Reader::give_back(const Claim& claim, Time due) {
  const bool delayed = due != Time();
  {
    const std::lock_guard lock(requeue_mutex_);
    // Rounded up, so that it never comes early.
    requeue(queue_, *slot_, claim, delayed ? Due(raw(due_at(due)) + 1) : Due::now);
  }
  if (delayed) {
    // Each sleeper sets its own alarm.
    wake_all(queue_);
    return;
  }
  queue_.announce_change();
  full_fence();  // Pairs with the fence after announce_sleep.
  if (has_sleepers(header_)) {
    wake(queue_, 1);
  }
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

bool Reader::drop_chunk() {
  Claim claim{};
  if (!try_claim(claim)) {
    return false;
  }
  const ChunkId block = claim.block;
  for (;;) {
    drop(claim);
    Cursor* next = claim.state.has(State::in_extent | State::redelivered) ? nullptr : oldest();
    if (next == nullptr || next->block() != block || !try_claim(claim)) {
      return true;
    }
  }
}

void Reader::drop_beyond(std::uint64_t cap) {
  enlist();
  while (count_ready(queue_) > cap && has_message()) {
    Claim claim{};
    if (search_returns(&claim)) {
      drop(claim);
      continue;
    }
    // The counters lag behind claims. Counting from the record itself never drops one of the
    // newest, whoever else is dropping or claiming.
    Cursor* first = oldest();
    std::uint64_t fresh = 0;
    for (const Cursor& cursor : cursors_) {
      fresh += cursor.unread(queue_);
    }
    if (first == nullptr || fresh <= cap) {
      return;
    }
    const State state = first->record().load_state();
    if (state.phase() == Phase::fresh && take(*first, state, claim)) {
      drop(claim);
    }
  }
}

}  // namespace warren::shm
