#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <warren/bytes.hpp>

#include "shm/lane.hpp"
#include "shm/sleepers.hpp"

namespace warren::shm {

class Reader;
class SharedBuffer;
struct BufferReference;

/// A message on its way in.
struct Draft {
  Bytes body;
  /// Its key and properties, of which only the priority means anything at this level.
  Bytes envelope{};
  const Call* call = nullptr;
  Time expiry = never;  ///< Or `instantly`.
  bool redelivered = false;
  /// Whether the body is a loan, and so aligned to a line for its readers too.
  bool lent = false;
  /// If the loan is an extent: of which queue, and which.
  const Segment* lender = nullptr;
  const ChunkView* extent = nullptr;
  /// If the loan is a buffer that its queues share.
  SharedBuffer* buffer = nullptr;
};

/// Copies without a call where the size is that of a typical small message.
inline void copy_bytes(std::byte* to, Bytes from) noexcept {
  const std::size_t size = from.size();
  if (size - 16 <= 16) {
    std::memcpy(to, from.data(), 16);
    std::memcpy(to + size - 16, from.data() + size - 16, 16);
  } else if (size - 32 <= 32) {
    std::memcpy(to, from.data(), 32);
    std::memcpy(to + size - 32, from.data() + size - 32, 32);
  } else if (size - 8 <= 8) {
    std::memcpy(to, from.data(), 8);
    std::memcpy(to + size - 8, from.data() + size - 8, 8);
  } else if (size > 64) {
    std::memcpy(to, from.data(), size);
  } else if (size >= 4) {
    std::memcpy(to, from.data(), 4);
    std::memcpy(to + size - 4, from.data() + size - 4, 4);
  } else if (size != 0) {
    to[0] = from.data()[0];
    to[size / 2] = from.data()[size / 2];
    to[size - 1] = from.data()[size - 1];
  }
}

/// Counts a message that a queue does not get.
inline void count_missed(const Segment& queue) noexcept {
  queue.header().missed.fetch_add(1, relaxed);
}

/// Publishes to one queue, for one thread at a time. It never waits. A message goes through
/// `reserve`, `fill`, `commit` and `notify`, so that a fan-out can reserve in every queue before
/// it commits in any.
class Producer {
 public:
  enum class Tenure : std::uint8_t {
    borrow,  ///< Takes a lane for each message.
    earn,    ///< Borrows, until it has published a fast stream.
    keep,    ///< Keeps a lane if few are kept.
    /// For messages that the queue had before: it keeps a lane, and ignores the caps and the `ttl`.
    restore,
  };

  /// A loan up to this size is copied into the lane, where it takes less room than as an extent.
  static constexpr std::size_t max_copied_loan_bytes = 1024;
  /// How many busy blocks a prepared or kept lane has in stock.
  static constexpr std::uint64_t stocked_blocks = 4;

  Producer(Segment& queue, Tenure tenure);
  Producer(Producer&&) = delete;
  ~Producer();

  Segment& queue() const noexcept { return queue_; }
  BlockPool& pool() noexcept { return pool_; }

  /// Whether `append` can stand for `reserve`, `fill` and `commit`, as it can in the usual case: a
  /// small message that fits the open block of a lane that is held.
  bool can_append(const Draft& draft) const noexcept {
    return draft.body.size() <= max_inline_bytes_ && writer_.fits(stride_of(draft)) &&
           draft.expiry == never &&
           (header_.deleted.load(relaxed) | header_.is_bounded.load(relaxed)) == 0;
  }
  void append(const Draft& draft) noexcept {
    write(state_of(draft), draft.body, draft);
    writer_.commit(state_of(draft), draft.body.size(), stride_of(draft));
  }
  bool try_append(const Draft& draft) {
    if (!can_append(draft)) [[unlikely]] {
      return false;
    }
    append(draft);
    notify();
    return true;
  }
  /// Appends as many of `bodies` as it can, and returns how many.
  std::size_t append_run(std::span<const Bytes> bodies, Bytes envelope) noexcept;
  /// Takes a lane for `append`, unless one is kept. `notify` or `cancel` gives it back.
  bool hold_lane() { return writer_.has_lane() || take_lane(); }

  /// Makes room, by dropping if that is the queue's policy. Holds nothing if there is none.
  Room reserve(const Draft& draft);
  void fill(const Draft& draft) noexcept;
  /// After `fill` of a draft with a buffer: what stands for it in this queue.
  BufferReference reference() const noexcept;
  /// True if the loan's extent now belongs to the message.
  bool commit() noexcept;
  /// For a message that a cap has refused: makes it a dead letter if it can, and else counts it.
  void turn_away(Draft draft);
  /// Gives up a reservation.
  void cancel();
  /// Follows the commit of `count` messages: wakes consumers, and gives back a borrowed lane.
  void notify(std::size_t count = 1) {
    if (unfenced_) [[likely]] {
      compiler_fence();  // Pairs with the fence_all of a consumer that is about to sleep.
      if (!has_sleepers(header_)) [[likely]] {
        return;
      }
    }
    notify_slowly(count);
  }

  /// Whether a loan of this size would be copied into the lane, and has room there now.
  bool can_copy_loan(std::size_t bytes) const noexcept {
    return bytes <= max_copied_loan_bytes && writer_.fits(bytes + 2 * line_bytes);
  }
  /// Takes an extent to lend out, by dropping if that is the queue's policy.
  Room lend(std::size_t bytes, ChunkView& extent);
  /// Takes the lane and the memory that a stream will need.
  void prepare();

 private:
  static constexpr std::size_t stride_of(State state, std::size_t body, std::size_t envelope) {
    const std::size_t bytes = Record::envelope_offset(state, body) + envelope;
    return bytes <= line_bytes ? line_bytes : round_up(bytes, line_bytes);
  }
  static State state_of(const Draft& draft) noexcept {
    return State::of(Phase::fresh, (draft.envelope.empty() ? 0 : State::has_envelope) |
                                       (draft.call == nullptr ? 0 : State::has_call) |
                                       (draft.redelivered ? State::redelivered : 0));
  }
  static std::size_t stride_of(const Draft& draft) noexcept {
    return stride_of(state_of(draft), draft.body.size(), draft.envelope.size());
  }
  void write(State state, Bytes body, const Draft& draft) const noexcept {
    std::byte* record = writer_.record().bytes();
    copy_bytes(record + Record::body_offset(state), body);
    if (draft.call != nullptr) {
      std::memcpy(record + Record::call_offset(state, body.size()), draft.call, sizeof(Call));
    }
    if (!draft.envelope.empty()) {
      copy_bytes(record + Record::envelope_offset(state, body.size()), draft.envelope);
    }
  }
  bool take_lane();
  bool has_earned_lane() noexcept;
  void leave_lane() noexcept;
  Room try_reserve(const Draft& draft);
  Room reserve_place(const Draft& draft);
  Time expiry_of(const Draft& draft) const;
  template <class Attempt>
  Room with_drops(const Attempt& attempt);
  Reader& shedder(bool ranks);
  void notify_slowly(std::size_t count);
  void set_unfenced(bool unfenced) noexcept;

  LaneWriter writer_;
  QueueHeader& header_;
  std::size_t max_inline_bytes_ = 0;
  bool unfenced_ = false;
  bool kept_ = false;
  Tenure tenure_;
  /// Publishes since a sleeper was last seen.
  std::uint32_t streak_ = 0;
  std::uint32_t borrowed_ = 0;
  Time borrowing_since_{};
  /// Whether it may skip its fence in a long stream.
  bool is_fenced_remotely_;
  Segment& queue_;
  BlockPool pool_;

  // The reservation.
  State state_{};
  std::size_t body_bytes_ = 0;
  std::size_t stride_ = 0;
  Time expiry_ = never;
  std::optional<ChunkView> extent_;
  bool adopts_extent_ = false;
  std::int64_t weight_ = 0;

  struct Shedder;
  std::unique_ptr<Shedder> shedder_;
};

}  // namespace warren::shm
