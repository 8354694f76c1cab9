#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>
#include <warren/handler.hpp>

#include "client/session.hpp"

namespace warren::detail {

/// The asynchronous calls that have no outcome yet. Safe to share among threads.
class PendingCalls {
 public:
  explicit PendingCalls(Session& session) noexcept : session_(session) {}

  /// Returns the call's id.
  std::uint64_t add(ReplyHandler callback, shm::Time deadline);
  /// Forgets a call whose request was never sent.
  void remove(std::uint64_t id) { take(id); }

  shm::Time first_deadline() const noexcept { return first_deadline_; }
  /// Gives a reply to its callback, or discards it if the call is over.
  void complete(Delivery& reply);
  /// Times out the first call if it is due by `now`.
  bool expire_one(shm::Time now);

 private:
  struct Call {
    ReplyHandler callback;
    shm::Time deadline;
  };

  std::optional<ReplyHandler> take(std::uint64_t id);
  bool finish(std::uint64_t id, Errc outcome, Delivery& reply);

  std::atomic<shm::Time> first_deadline_ = shm::never;
  Session& session_;
  std::mutex mutex_;
  std::uint64_t last_id_ = 0;
  std::unordered_map<std::uint64_t, Call> calls_;
  std::set<std::pair<shm::Time, std::uint64_t>> deadlines_;
};

}  // namespace warren::detail
