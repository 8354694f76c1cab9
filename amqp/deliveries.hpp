#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "amqp/conversation.hpp"
#include "amqp/ledger.hpp"

namespace warren::amqp {

/// A consumer, as the deliveries that it has not settled see it.
class Recipient : public Member {
 public:
  Recipient(const KnownQueue& from, Consumer consumer, std::int64_t priority, std::size_t prefetch)
      : Member(from.queue, std::move(consumer), priority), prefetch_(prefetch) {}

 protected:
  ~Recipient() = default;
  bool is_at_prefetch() const noexcept { return prefetch_ != 0 && held_ >= prefetch_; }

 private:
  friend class Deliveries;

  bool holds_any() const override { return held_ != 0; }

  std::size_t prefetch_;
  std::size_t held_ = 0;
};

/// Sends a channel's messages, holds them until they are settled, and keeps the count for `qos`.
class Deliveries {
 public:
  enum class Verdict : std::uint8_t { ack, requeue, reject };

  /// `on_room` is called when the channel as a whole falls below its prefetch.
  Deliveries(Conversation& channel, Task on_room);
  Deliveries(Deliveries&&) = delete;
  /// Requeues what is unsettled.
  ~Deliveries();

  /// `method` lacks what the message supplies. `to` is null for `basic.get`.
  void send(BasicDeliver method, Delivery&& message, const KnownQueue& from, bool no_ack,
            std::shared_ptr<Recipient> to);
  void send(BasicGetOk method, Delivery&& message, const KnownQueue& from, bool no_ack);

  void settle(std::uint64_t tag, bool multiple, Verdict verdict);
  void recover();
  /// Requeues all that is unsettled or uncommitted, and ignores later verdicts.
  void abandon();

  std::size_t prefetch() const noexcept { return prefetch_; }
  void set_prefetch(std::size_t prefetch);
  bool has_room() const noexcept { return prefetch_ == 0 || held_ < prefetch_; }

  /// From now on a verdict waits for `commit`.
  void select_transactions() noexcept { is_transactional_ = true; }
  bool is_transactional() const noexcept { return is_transactional_; }
  /// Returns whether a durable queue has changed.
  bool commit();
  void roll_back();

 private:
  using Clock = std::chrono::steady_clock;

  struct Unsettled {
    std::uint64_t tag;
    Delivery delivery;
    std::shared_ptr<Recipient> recipient;
    Clock::time_point due;
    QueueTraits from;
    /// Its queue, if that has dead letters.
    std::optional<Queue> queue;
    Verdict verdict = Verdict::requeue;
  };

  template <class Method>
  void write(Method& method, Delivery& message, const KnownQueue& from, bool no_ack,
             std::shared_ptr<Recipient> to);
  void carry_out(Unsettled& unsettled);
  void conclude();
  std::chrono::milliseconds timeout_of(const QueueTraits& queue) const;
  void check_at(Clock::time_point due);
  void check_overdue();

  Conversation& channel_;
  Task on_room_;
  Ledger<Unsettled> ledger_;
  /// Those that have a verdict.
  std::vector<Unsettled> judged_;
  Timer overdue_;
  Clock::time_point next_check_ = Clock::time_point::max();
  std::uint64_t last_tag_ = 0;
  std::size_t prefetch_ = 0;
  /// By consumers, which leaves out `basic.get`.
  std::size_t held_ = 0;
  bool is_transactional_ = false;
  bool is_abandoned_ = false;
};

}  // namespace warren::amqp
