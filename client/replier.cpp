#include "client/replier.hpp"

#include "shm/fail.hpp"

namespace warren::detail {

Sender* Replier::sender_to(shm::QueueId queue) {
  if (queue != last_queue_) {
    last_queue_ = {};
    auto known = callers_.find(queue);
    if (known == callers_.end()) {
      prune_(callers_, [](const CallerQueue& caller) { return caller.queue->deleted(); });
      auto segment = session_->segment(queue);
      if (!segment) {
        return nullptr;
      }
      auto sender = std::make_unique<Sender>(session_, segment, Sender::Tenure::keep);
      known = callers_.emplace(queue, CallerQueue{std::move(segment), std::move(sender)}).first;
    }
    last_queue_ = queue;
    last_sender_ = known->second.sender.get();
  }
  return last_sender_;
}

Sent Replier::send(const ReplyAddress& to, Bytes body, const PublishOptions* options) {
  const Deadline no_wait{shm::Duration(0)};
  if (to.call != nullptr) {
    const shm::Call answer = to.call->answer();
    const shm::Draft draft{.body = body, .call = &answer};
    Sender* sender = sender_to(shm::QueueId(to.call->queue()));
    if (sender == nullptr) {
      return {};
    }
    return options == nullptr && sender->try_append(draft)
               ? Sent{1}
               : sender->send({}, draft, options, no_wait);
  }
  if (!by_name_) {
    by_name_ = std::make_unique<Sender>(session_, "", "", Sender::Tenure::borrow);
  }
  PublishOptions properties = options != nullptr ? *options : PublishOptions();
  properties.correlation_id = to.correlation_id;
  return by_name_->send(to.reply_to, {body}, &properties, no_wait);
}

std::size_t Replier::reply(const ReplyAddress& to, Bytes body, const PublishOptions* options) {
  const auto [reached, refusal, adopted] = send(to, body, options);
  if (reached == 0 && options != nullptr && options->mandatory &&
      (!refusal || refusal.code == Errc::unroutable || refusal.code == Errc::not_found)) {
    fail(Errc::unroutable, "the queue to reply to is gone, and the reply is mandatory");
  }
  if (refusal.code == Errc::full || refusal.code == Errc::too_large) {
    shm::count_missed(*refusal.queue);
    fail_call(to,
              text("a reply of {} bytes did not fit queue {:?}; send less, or take replies sooner",
                   body.size(), refusal.queue->name()));
  }
  return reached;
}

void Replier::fail_call(const ReplyAddress& to, std::string_view reason) {
  const PublishOptions marked{.headers = {failure_header}};
  send(to, reason, &marked);
}

}  // namespace warren::detail
