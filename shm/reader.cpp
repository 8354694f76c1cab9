#include "shm/reader.hpp"

#include "shm/block_pool.hpp"
#include "shm/census.hpp"
#include "shm/expiry.hpp"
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
      ranks_(!drops_ || options.ranks),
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
  if (options.window != 0 && queue.max_priority() != 0) {
    fail(Errc::invalid_argument,
         "queue {:?} has priorities, so its messages cannot be dealt in turn; consume with fair "
         "dispatch",
         queue.name());
  }
  try {
    const bool draws = options.role == Role::consumer && options.seniority == Seniority::none;
    admit(queue, *slot_, options.role, draws ? draw_seniority(queue) : options.seniority,
          options.exclusive);
    if (options.role == Role::consumer) {
      header_.had_consumer.store(1, release);
      rewatch_expiry(queue);
    }
    if (has_surplus(queue_)) {
      // The daemon does not watch a backlog that nobody can drain.
      queue.board().nudge(Nudge::grew, queue.id());
    }
    if (options.window != 0) {
      join(options.window);
    }
  } catch (...) {
    leave();
    throw;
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
  try {
    const Role role = dismiss(queue_, *slot_);
    Rotation::leave(queue_, *slot_);
    if (role != Role::none && header_.auto_delete.load(relaxed) != 0) {
      full_fence();  // Of two consumers that leave at once, at least one sees that it is the last.
      if (role == Role::consumer && is_deserted(queue_)) {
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

/// Takes up the options that change how it claims, which a later declaration may have set.
void Reader::adapt() {
  weighs_ = is_weighed(queue_);
  if (ranks_ && !ranking_ && queue_.max_priority() != 0) {
    ranking_ = std::make_unique<Ranking>(queue_, queue_.max_priority());
    returns_.list_once();
  }
  if (weighs_ || ranking_) {
    bid_at_ = ~std::uint64_t{0};
    claimant_.resign();
  }
  if (rotation_ && (ranking_ || header_.single_active.load(relaxed) != 0)) {
    rotation_.reset();
    Rotation::leave(queue_, *slot_);
    lanes_ = 0;  // Its cursors have passed over the others' shares.
  }
  take_turn(queue_, *slot_);
  const bool stood_by = std::exchange(stands_by_, stands_by(queue_, *slot_));
  if (stands_by_) {
    claimant_.leave();  // So the active consumer can be the sole reader.
  } else if (stood_by || ranking_) {
    claimant_.enlist();  // A ranking must not take in a record that is left to a sole reader.
  }
}

void Reader::refresh() {
  changes_ = header_.changes.load(acquire);
  adapt();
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
      if (!cursor.cross(queue_, *slot_, !rotation_ && !ranking_)) {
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

std::optional<bool> Reader::search_ranking(Claim* claim, bool fresh_only) {
  // Whatever was published before the first record is visible once that is, so it counts as the
  // first only if it still is after a look at every lane.
  const auto seen = ranking_->first();
  for (Cursor& cursor : cursors_) {
    // Bounded, so that a producer cannot keep this going.
    const std::uint64_t last = queue_.lane(cursor.lane()).published.load(acquire);
    while (seek(cursor) && cursor.number() <= last) {
      ranking_->add(cursor);
      cursor.skip(queue_, State::of(Phase::fresh));
    }
  }
  if (!is_unchanged()) {
    return std::nullopt;
  }
  for (; const Returns::Entry* entry = returns_.front(queue_, *slot_); returns_.pop()) {
    ranking_->add(*entry);
  }
  const auto first = ranking_->first();
  if (!first || first != seen) {
    return first ? std::nullopt : std::optional(false);
  }
  const StrayPin pin(*slot_, first->block, first->word);
  const State state = pin ? first->record->load_state() : State{};
  const bool is_there =
      state.phase() == first->phase && (first->phase == Phase::fresh || returns_.is_due(state));
  if (is_there && (claim == nullptr || (fresh_only && state.has(State::redelivered)))) {
    return claim == nullptr;
  }
  const bool taken = is_there && take(*first->record, state, first->block.id, *claim);
  // A lost race for a returned record leaves it to its next requeue to say that it is back.
  ranking_->advance(static_cast<bool>(pin));
  return taken ? std::optional(true) : std::nullopt;
}

bool Reader::search(Claim* claim, bool fresh_only) {
  if (claim != nullptr && !stands_by_) {
    enlist();
  }
  if (std::exchange(resting_, false)) {
    for (Cursor& cursor : cursors_) {
      cursor.resume(*slot_);
    }
  }
  for (;;) {
    only_ = nullptr;
    Cursor* cursor = ranking_ || stands_by_ ? nullptr : oldest();
    if (!is_unchanged()) {
      refresh();
      continue;
    }
    if (deleted_ || stands_by_) {
      return false;
    }
    if (ranking_) [[unlikely]] {
      if (const auto found = search_ranking(claim, fresh_only)) {
        return *found;
      }
      continue;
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
  // A queue with no places keeps a message only for a consumer that is ready.
  if (cause == Cause::expired && header_.max_messages.load(relaxed) == 0) {
    cause = Cause::overflow;
  } else if (cause == Cause::expired) {
    header_.expired.fetch_add(1, relaxed);
  }
  if (!takes_dead_letters(queue_, cause)) {
    drop(claim);
    return;
  }
  const std::lock_guard lock(requeue_mutex_);
  bury(queue_, *slot_, claim, cause, reason);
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
  shm::shed_excess(queue_);
  if (has_sleepers(header_)) {
    wake(queue_, 1);
  }
}

}  // namespace warren::shm
