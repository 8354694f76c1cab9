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
  ledger_.add({method.tag, std::move(message), std::move(to), channel_.host().loop.now(),
               from.traits,
               from.traits.has_dead_letters ? std::optional(from.queue) : std::nullopt});
  if (!overdue_.is_set()) {
    check_overdue();
  }
}

void Deliveries::send(BasicDeliver method, Delivery&& message, const KnownQueue& from, bool no_ack,
                      std::shared_ptr<Recipient> to) {
  write(method, message, from, no_ack, std::move(to));
}

void Deliveries::send(BasicGetOk method, Delivery&& message, const KnownQueue& from, bool no_ack) {
  write(method, message, from, no_ack, nullptr);
}

void Deliveries::check_overdue() {
  const auto timeout = channel_.host().options.limits.consumer_timeout;
  if (timeout.count() == 0 || ledger_.empty()) {
    return;
  }
  overdue_.after(ledger_.oldest().sent_at + timeout - Clock::now(), channel_.guarded([=, this] {
    if (!ledger_.empty() && Clock::now() - ledger_.oldest().sent_at >= timeout) {
      refuse(Reply::precondition_failed,
             "delivery acknowledgement on channel {} timed out. Timeout value used: {} ms. Ack "
             "sooner, or raise the consumer timeout",
             channel_.number(), timeout.count());
    }
    check_overdue();
  }));
}

void Deliveries::settle(std::uint64_t tag, bool multiple, Verdict verdict) {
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
  prefetch_ = prefetch;
  on_room_();
}

bool Deliveries::commit() {
  const bool is_durable =
      std::ranges::any_of(judged_, [](const Unsettled& each) { return each.from.durable; });
  conclude();
  return is_durable;
}

void Deliveries::roll_back() {
  if (!judged_.empty()) {
    ledger_.restore(std::exchange(judged_, {}));
    check_overdue();
  }
}

}  // namespace warren::amqp
