#include "client/pending_calls.hpp"

#include "client/reply_queue.hpp"
#include "client/subscriber.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

std::uint64_t PendingCalls::add(ReplyHandler callback, shm::Time deadline) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t id = ++last_id_ & shm::Call::id_mask;
  calls_.emplace(id, Call{std::move(callback), deadline});
  deadlines_.emplace_hint(deadlines_.end(), deadline, id);
  first_deadline_ = deadlines_.begin()->first;
  return id;
}

std::optional<ReplyHandler> PendingCalls::take(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  auto call = calls_.extract(id);
  if (!call) {
    return std::nullopt;
  }
  deadlines_.erase({call.mapped().deadline, id});
  first_deadline_ = deadlines_.empty() ? shm::never : deadlines_.begin()->first;
  return std::move(call.mapped().callback);
}

bool PendingCalls::finish(std::uint64_t id, Errc outcome, Delivery& reply) {
  const auto callback = take(id);
  try {
    if (callback) {
      (*callback)(outcome, reply);
    }
  } catch (...) {
    session_.report(
        Error(Errc::handler, text("the callback of a call threw {:?}", current_reason())));
  }
  return callback.has_value();
}

void PendingCalls::complete(Delivery& reply) {
  if (const auto id = ReplyQueue::call_of(reply)) {
    finish(*id, ReplyQueue::outcome_of(reply), reply);
  }
}

bool PendingCalls::expire_one(shm::Time now) {
  std::unique_lock lock(mutex_);
  if (deadlines_.empty() || deadlines_.begin()->first > now) {
    return false;
  }
  const std::uint64_t id = deadlines_.begin()->second;
  lock.unlock();
  Delivery none;
  return finish(id, Errc::timeout, none);
}

}  // namespace warren::detail
