#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "shm/caps.hpp"
#include "shm/cursor.hpp"
#include "shm/dead_letter.hpp"
#include "shm/pin.hpp"
#include "shm/precedence.hpp"
#include "shm/ranking.hpp"
#include "shm/requeue.hpp"
#include "shm/rotation.hpp"
#include "shm/shared_buffer.hpp"
#include "shm/sole_reader.hpp"

namespace warren::shm {

/// Claims the records of one queue in order. Claiming is for one thread at a time; settling is for
/// any thread, also after `leave`. The reader must outlive its claims.
class Reader {
 public:
  struct Options {
    Role role = Role::none;
    /// Its claims never come back, even if it dies.
    bool spends = false;
    /// Above 0, it joins the round-robin with this window.
    std::uint32_t window = 0;
    bool exclusive = false;
    /// Of the consumer that it belongs to. A consumer draws its own if this is none.
    Seniority seniority = Seniority::none;
    /// With no role, it goes by age alone unless this is set.
    bool ranks = false;

    bool operator==(const Options&) const = default;
  };

  Reader(Segment& queue, Options options);
  Reader(Reader&&) = delete;
  ~Reader() { leave(); }

  Segment& queue() const noexcept { return queue_; }
  std::uint32_t slot() const noexcept { return slot_.index(); }

  /// Stops being a consumer. The slot stays taken for what it still holds.
  void leave() noexcept;

  /// Claims the oldest message of the highest priority, if there is one.
  bool try_claim(Claim& claim) {
    return try_claim_next(claim, 0) || (!is_caught_up() && search(&claim, false));
  }
  /// The usual case of that, with no call: one lane, whose next record is fresh and has none of
  /// the `unwanted` flags.
  bool try_claim_next(Claim& claim, std::uint64_t unwanted) {
    Cursor* cursor = only_;
    if (cursor == nullptr) [[unlikely]] {
      return false;
    }
    Record& record = cursor->record();
    const State state = record.load_state();
    if (!state.is_fresh_without(unwanted) || !is_unchanged()) {
      return false;
    }
    if (record.load_shape().is_one_line()) [[likely]] {
      return take(*cursor, state, claim, true);
    }
    return take(*cursor, state, claim);
  }
  /// Whether it can tell with no call that there is no message.
  bool is_caught_up() const noexcept {
    return only_ != nullptr && only_->record().load_state().phase() == Phase::unwritten &&
           is_unchanged();
  }
  /// Comes before each look of a spin. The next record then arrives ready to be claimed, in one
  /// transfer and not two. Readers that compete would only take it from each other.
  void expect() const noexcept {
    if (only_ != nullptr && claimant_.is_sole()) {
      prefetch_for_write(&only_->record());
    }
  }
  /// Claims a message that may share a batch: one that was never delivered, with none older.
  bool try_claim_more(Claim& claim) {
    // A batch ends with its block, which is then vacated at the next claim without a sweep.
    return only_ != nullptr ? try_claim_next(claim, State::redelivered) : search(&claim, true);
  }
  /// Whether a claim would have succeeded just now.
  bool has_message() { return search(nullptr, false); }
  /// Whether the last look found the queue deleted.
  bool deleted() const noexcept { return deleted_; }
  /// When a delayed message comes due, as of the last look.
  Time next_due() const noexcept { return returns_.next_due(); }
  /// About how many lines it has claimed since the last call, or 0 if that was too few messages to
  /// be a stream.
  std::uint64_t take_streak() noexcept {
    const std::uint64_t count = claimed_ - std::exchange(claimed_at_wait_, claimed_);
    return count >= 3 && last_cursor_ < cursors_.size()
               ? count * cursors_[last_cursor_].mean_stride() / line_bytes
               : 0;
  }
  /// Starts to fetch the messages that are waiting.
  void look_ahead() noexcept;
  /// Unpins everything until the next look.
  void rest() noexcept;

  /// If the body cannot be mapped, the message goes back before this throws.
  std::span<const std::byte> body(const Claim& claim) {
    if (claim.state.has(State::in_extent)) {
      return extent_body(claim);
    }
    return {claim.record->bytes() + Record::body_offset(claim.state),
            claim.record->load_shape().body_bytes()};
  }

  /// Totals over all the owners that its slot has had.
  std::uint64_t claimed() const noexcept { return claimed_; }
  std::uint64_t acked_here() const noexcept { return slot_->acked_here.load(acquire); }

  /// For the same thread every time. Counting the ack is the last that it does. This is `finish`,
  /// arranged so that the usual case makes no call.
  void ack_here(const Claim& claim) {
    if (claim.state.has(State::in_extent)) [[unlikely]] {
      return ack_extent_here(*claim.record, claim.state);
    }
    mark_done(claim);
    is_observed(queue_) ? count_observed_ack() : count_ack();
  }
  void ack_elsewhere(const Claim& claim);
  void drop(const Claim& claim);
  /// Requeues a message without spending an attempt.
  void release_claim(const Claim& claim) { give_back(claim, Time()); }
  /// Spends an attempt: the message comes back after `delay`, or the queue's back-off, or it dies.
  void retry(Claim claim, std::optional<Duration> delay, std::string_view reason);
  /// Makes it a dead letter, or drops it if the queue has none of that cause.
  void reject(const Claim& claim, Cause cause, std::string_view reason);
  /// For the daemon: ends up to `max` expired messages from the head of each lane. Returns when the
  /// first of those that are left expires.
  Time expire(Time now, std::size_t max);

  // These are for a reader with no role.
  /// Those of one that makes room: it `spends`, unless what it sheds becomes dead letters.
  static Options shedding(const Segment& queue, bool ranks) noexcept {
    return {.spends = !takes_dead_letters(queue, Cause::overflow),
            .ranks = ranks && queue.max_priority() != 0};
  }
  /// Drops those that are unclaimed now, delayed ones included, and returns how many.
  std::size_t purge();
  /// Sheds until a block or an extent is free of unclaimed messages. False if there were none.
  bool shed_chunk();
  /// Sheds from the head until the queue is within its caps.
  void shed_excess();
  /// Sheds a message that is about to be published, which `commit(state)` does.
  template <class Commit>
  void shed_unborn(Record& record, State state, ChunkId block, const Commit& commit) {
    Claim claim{};
    take(record, state, block, claim, [&](State held) {
      commit(held);
      return true;
    });
    shed(claim);
  }

 private:
  /// Comes after the look at a record: a lane that opened, or a requeue that came, before that was
  /// published has an older message.
  bool is_unchanged() const noexcept { return header_.changes.load(acquire) == changes_; }
  template <class Store>
  bool take(Record& record, State state, ChunkId block, Claim& claim, const Store& store) {
    const std::uint64_t number = claimed_ + 1;
    claim = {&record, state.claimed(holding_, number), block};
    if (!store(claim.state)) {
      return false;
    }
    claimed_ = number;
    slot_->claimed.store(number, release);
    return true;
  }
  bool take(Record& record, State state, ChunkId block, Claim& claim) {
    return take(record, state, block, claim, [&](State held) {
      const bool taken =
          record.state.compare_exchange_strong(state.bits, held.bits, acq_rel, relaxed);
      if (weighs_ && taken) [[unlikely]] {
        add_weight(queue_, -record.weight(held));
      }
      return taken;
    });
  }
  bool take(Cursor& cursor, State state, Claim& claim, bool one_line = false) {
    Record& record = cursor.record();
    if (claimant_.announce(cursor.place())) [[likely]] {
      take(record, state, cursor.block(), claim, [&](State held) {
        record.state.store(held.bits, relaxed);
        return true;
      });
    } else {
      const bool taken = take(record, state, cursor.block(), claim);
      claimant_.resign();
      if (!taken) {
        return false;
      }
    }
    cursor.step(queue_, one_line);
    return true;
  }
  void count_ack() noexcept { slot_->acked_here.store(acked_here() + 1, release); }
  [[gnu::noinline]] void ack_extent_here(Record& record, State state);
  [[gnu::noinline]] void count_observed_ack();
  /// Comes before any claim.
  void enlist();

  void give_back(const Claim& claim, Time due);
  bool search(Claim* claim, bool fresh_only);
  bool search_returns(Claim* claim);
  /// Empty if it takes another look to tell.
  [[gnu::noinline]] std::optional<bool> search_ranking(Claim* claim, bool fresh_only);
  [[gnu::noinline]] void adapt();
  void shed(const Claim& claim);
  Cursor* oldest();
  bool seek(Cursor& cursor);
  void refresh();
  void join(std::uint32_t window);
  std::span<const std::byte> extent_body(const Claim& claim);

  /// The one cursor, while nothing else needs a look.
  Cursor* only_ = nullptr;
  QueueHeader& header_;
  std::uint64_t changes_;
  Segment& queue_;
  SlotLease slot_;
  std::uint64_t claimed_;
  std::uint64_t claimed_at_wait_ = claimed_;
  State holding_;
  Claimant claimant_;
  /// The number of claims at which it next asks to be the sole reader.
  std::uint64_t bid_at_ = ~std::uint64_t{0};
  std::vector<Cursor> cursors_;
  std::size_t last_cursor_ = 0;
  std::uint64_t lanes_ = 0;
  bool resting_ = false;
  bool deleted_ = false;
  bool stands_by_ = false;
  bool weighs_ = false;
  /// A reader that only drops takes delayed messages early, and works on in a deleted queue.
  bool drops_;
  bool ranks_;
  Returns returns_;
  std::unique_ptr<Ranking> ranking_;
  std::unique_ptr<Rotation> rotation_;
  BufferViews buffers_;
  std::mutex requeue_mutex_;
};

/// Follows a requeue, which may have put a `drop_oldest` queue over its caps.
void shed_excess(Segment& queue);

}  // namespace warren::shm
