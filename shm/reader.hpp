#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "shm/cursor.hpp"
#include "shm/dead_letter.hpp"
#include "shm/pin.hpp"
#include "shm/requeue.hpp"
#include "shm/rotation.hpp"
#include "shm/shared_buffer.hpp"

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
  };

  Reader(Segment& queue, Options options);
  Reader(Reader&&) = delete;
  ~Reader() { leave(); }

  Segment& queue() const noexcept { return queue_; }
  std::uint32_t slot() const noexcept { return slot_.index(); }

  /// Stops being a consumer. The slot stays taken for what it still holds.
  void leave() noexcept;

  /// Claims the oldest message, if there is one.
  bool try_claim(Claim& claim) {
    if (Cursor* cursor = only_) [[likely]] {
      const State state = cursor->record().load_state();
      // Read after the record: a lane that opened, or a requeue that came, before it was published
      // has an older message.
      if (header_.changes.load(acquire) == changes_) [[likely]] {
        if (state.phase() == Phase::unwritten) {
          return false;
        }
        if (state.phase() == Phase::fresh && take(*cursor, state, claim)) [[likely]] {
          return true;
        }
      }
    }
    return search(&claim, false);
  }
  /// Claims a message that may share a batch: one that was never delivered, with none older.
  bool try_claim_more(Claim& claim);
  /// Whether a claim would have succeeded just now.
  bool has_message() { return search(nullptr, false); }
  /// Whether the last look found the queue deleted.
  bool deleted() const noexcept { return deleted_; }
  /// When a delayed message comes due, as of the last look.
  Time next_due() const noexcept { return returns_.next_due(); }
  /// Unpins everything until the next look.
  void rest() noexcept;

  /// If the body cannot be mapped, the message goes back before this throws.
  std::span<const std::byte> body(const Claim& claim) {
    if (claim.state.has(State::in_extent)) [[unlikely]] {
      return extent_body(claim);
    }
    return {claim.record->bytes() + Record::body_offset(claim.state),
            claim.record->load_shape().body_bytes()};
  }

  /// For the same thread every time.
  void ack_here(const Claim& claim) {
    finish(queue_, claim);
    slot_->acked_here.store(slot_->acked_here.load(relaxed) + 1, release);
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

  // These are for a reader that `spends`, and drop the oldest messages.
  /// Drops those that are unclaimed now, delayed ones included, and returns how many.
  std::size_t purge();
  /// Drops until a block or an extent is free of unclaimed messages. False if there were none.
  bool drop_chunk();
  /// Drops until at most `cap` are unclaimed.
  void drop_beyond(std::uint64_t cap);

 private:
  bool take(Record& record, State state, ChunkId block, Claim& claim) noexcept {
    const State held = state.claimed(holding_, claimed_ + 1);
    if (!record.state.compare_exchange_strong(state.bits, held.bits, acq_rel, relaxed)) {
      return false;
    }
    slot_->claimed.store(++claimed_, release);
    claim = {&record, held, block};
    return true;
  }
  bool take(Cursor& cursor, State state, Claim& claim) {
    Record& record = cursor.record();
    if (!take(record, state, cursor.block(), claim)) {
      return false;
    }
    cursor.step(queue_);
    return true;
  }

  void give_back(const Claim& claim, Time due);
  bool search(Claim* claim, bool fresh_only);
  bool search_returns(Claim* claim);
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
  State holding_;
  std::vector<Cursor> cursors_;
  std::size_t last_cursor_ = 0;
  std::uint64_t lanes_ = 0;
  bool resting_ = false;
  bool deleted_ = false;
  /// A reader that only drops takes delayed messages early, and works on in a deleted queue.
  bool drops_;
  Returns returns_;
  std::unique_ptr<Rotation> rotation_;
  BufferViews buffers_;
  std::mutex requeue_mutex_;
};

}  // namespace warren::shm
