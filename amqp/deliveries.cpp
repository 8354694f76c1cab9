#include "amqp/deliveries.hpp"

namespace warren::amqp {

Deliveries::Deliveries(Conversation& channel, Task on_room)
    : channel_(channel), on_room_(std::move(on_room)), overdue_(channel.host().loop) {}

Deliveries::~Deliveries() {
  ledger_.take(0, true, judged_);
  for (Unsettled& unsettled : judged_) {
    unsettled.verdict = Verdict::requeue;
    carry_out(unsettled);
  }
}

template <class Method>
void Deliveries::write(Method& method, Delivery& message, const KnownQueue& from, bool no_ack,
                       std::shared_ptr<Recipient> to) {
  method.tag = ++last_tag_;
  method.redelivered = message.redelivered();
  method.exchange = message.exchange();
  method.key = message.key();
  const Properties properties =
      channel_.host().from_native(message, from.traits.quorum ? message.attempt() - 1 : 0);
  channel_.send(method, [&](Buffer& out) { properties.encode(out); }, message.text());
  if (no_ack) {
    message.ack();
    return;
  }
  if (to) {
    ++to->held_;
    ++held_;
  }
  const auto timeout = timeout_of(from.traits);
  const auto due =
      timeout.count() != 0 ? channel_.host().loop.now() + timeout : Clock::time_point::max();
  ledger_.add({method.tag, std::move(message), std::move(to), due, from.traits,
               from.traits.has_dead_letters ? std::optional(from.queue) : std::nullopt});
  check_at(due);
}

void Deliveries::send(BasicDeliver method, Delivery&& message, const KnownQueue& from, bool no_ack,
                      std::shared_ptr<Recipient> to) {
  write(method, message, from, no_ack, std::move(to));
}

void Deliveries::send(BasicGetOk method, Delivery&& message, const KnownQueue& from, bool no_ack) {
  write(method, message, from, no_ack, nullptr);
}

std::chrono::milliseconds Deliveries::timeout_of(const QueueTraits& queue) const {
  return queue.consumer_timeout.count() != 0 ? queue.consumer_timeout
                                             : channel_.host().options.limits.consumer_timeout;
}

void Deliveries::check_at(Clock::time_point due) {
  // Each check is a pass over the ledger, so they are kept apart.
  constexpr Clock::duration least_interval = std::chrono::milliseconds(100);
  if (due < next_check_) {
    next_check_ = due;
    overdue_.after(std::max(due - Clock::now(), least_interval),
                   channel_.guarded([this] { check_overdue(); }));
  }
}

void Deliveries::check_overdue() {
  const Clock::time_point now = channel_.host().loop.now();
  next_check_ = Clock::time_point::max();
  if (channel_.is_blocked()) {
    // Closing the channel would drop publishes that its acks have overtaken.
    check_at(now + std::chrono::seconds(1));
    return;
  }
  Clock::time_point first = next_check_;
  for (const Unsettled& unsettled : ledger_.entries()) {
    if (unsettled.delivery && unsettled.due <= now) {
      refuse(Reply::precondition_failed,
             "delivery acknowledgement on channel {} timed out. Timeout value used: {} ms. Ack "
             "sooner, or raise the consumer timeout",
             channel_.number(), timeout_of(unsettled.from).count());
    }
    first = unsettled.delivery ? std::min(first, unsettled.due) : first;
  }
  check_at(first);
}

void Deliveries::settle(std::uint64_t tag, bool multiple, Verdict verdict) {
  if (is_abandoned_) {
    return;
  }
  channel_.peer().has_settled = true;
  const std::size_t before = judged_.size();
  if (!ledger_.take(tag, multiple, judged_)) {
    refuse(Reply::precondition_failed, "unknown delivery tag {}", tag);
  }
  for (Unsettled& unsettled : std::span(judged_).subspan(before)) {
    unsettled.verdict = verdict;
  }
  if (!is_transactional_) {
    conclude();
  }
}

void Deliveries::recover() {
  std::vector<Unsettled> uncommitted = std::exchange(judged_, {});
  ledger_.take(0, true, judged_);
  for (Unsettled& unsettled : judged_) {
    unsettled.verdict = Verdict::requeue;
  }
  conclude();
  judged_ = std::move(uncommitted);
}

void Deliveries::abandon() {
  roll_back();
  recover();
  is_abandoned_ = true;
}

void Deliveries::carry_out(Unsettled& unsettled) {
  Delivery& message = unsettled.delivery;
  try {
    if (unsettled.verdict == Verdict::ack) {
      message.ack();
    } else if (unsettled.verdict == Verdict::reject) {
      message.reject();

    } else {
      channel_.host().rotations.wake_later(message.queue());
      unsettled.from.quorum ? message.retry(std::chrono::seconds(0)) : message.release();
    }
    // A requeue may overflow the queue, or be the last that the message is allowed.
    if (unsettled.queue && unsettled.verdict != Verdict::ack) {
      channel_.peer().expect_dead_letter(*unsettled.queue);
    }
  } catch (const Error& error) {
    // Only a deleted or damaged queue fails here, and neither has a message to settle.
    channel_.host().log(LogLevel::debug, "cannot settle a message: {}", error.what());
  }
}

void Deliveries::conclude() {
  const bool had_room = has_room();
  std::vector<std::shared_ptr<Recipient>> freed;
  for (Unsettled& unsettled : judged_) {
    carry_out(unsettled);
    if (Recipient* recipient = unsettled.recipient.get()) {
      --held_;
      if (recipient->held_-- == recipient->prefetch_) {
        freed.push_back(std::move(unsettled.recipient));
      } else if (recipient->held_ == 0) {
        recipient->note_settled(false);
      }
    }
  }
  judged_.clear();
  // Only now, so that requeued messages come in their order, and each consumer fills up in turn.
  for (const auto& recipient : freed) {
    recipient->note_settled(true);
  }
  if (!had_room) {
    on_room_();
  }
}

void Deliveries::set_prefetch(std::size_t prefetch) {
  const bool had_room = has_room();
  prefetch_ = prefetch;
  if (!had_room) {
    on_room_();
  }
}

bool Deliveries::commit() {
  const bool is_durable =
      std::ranges::any_of(judged_, [](const Unsettled& each) { return each.from.durable; });
  conclude();
  return is_durable;
}

void Deliveries::roll_back() {
  if (!judged_.empty()) {
    check_at(std::ranges::min_element(judged_, {}, &Unsettled::due)->due);
    ledger_.restore(std::exchange(judged_, {}));
  }
}

}  // namespace warren::amqp
