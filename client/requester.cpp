#include "client/requester.hpp"

#include <warren/consumer.hpp>

#include "client/attempt.hpp"

namespace warren {

namespace detail {

Requester::Requester(const Attachment& queue, Sender::Tenure tenure)
    : session_(queue.session),
      sender_(queue.session, queue.queue, tenure, queue.ownership),
      line_(std::in_place, session_) {}

void Requester::reopen() { line_.emplace(session_); }

[[gnu::flatten]] Refusal Requester::call(Bytes request, Delivery& reply, Timeout timeout) {
  if (!line_ || line_->queue.attachment().queue->deleted()) [[unlikely]] {
    reopen();
  }
  const shm::Time deadline = ReplyQueue::deadline_after(session_->resolve(timeout));
  const std::uint64_t id = ++calls_ & shm::Call::id_mask;
  // The request may be a view of the last reply, so that goes only now.
  const Refusal refusal = line_->queue.send(sender_, request, id, deadline);
  reply = {};
  if (refusal) {
    return refusal;
  }
  for (;; reply = {}) {
    line_->receiver.receive_until(reply, Deadline(deadline), [] { return false; });
    if (!reply) {
      return {Errc::timeout};
    }
    if (ReplyQueue::call_of(reply) == id) {
      return {ReplyQueue::outcome_of(reply)};
    }
  }
}

}  // namespace detail

Caller::Caller() noexcept = default;

Caller::Caller(std::unique_ptr<detail::Requester> requester) noexcept
    : requester_(std::move(requester)) {}

Caller::Caller(Caller&&) noexcept = default;

Caller& Caller::operator=(Caller&& other) noexcept {
  Caller taken(std::move(other));
  requester_.swap(taken.requester_);
  return *this;
}

Caller::~Caller() { detail::DeleteUnlessInherited()(requester_.release()); }

Errc Caller::try_call(Bytes request, Delivery& reply, Timeout timeout) noexcept {
  return detail::code_of(
      [&] { return detail::usable(requester_, "Caller").call(request, reply, timeout).code; });
}

}  // namespace warren
