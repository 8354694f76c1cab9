#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <warren/handler.hpp>

#include "client/session.hpp"
#include "shm/confirm.hpp"

namespace warren::detail {

/// Waits until all that was published before is on disk, and throws if it is not.
void confirm(Session& session, Timeout timeout);

/// The asynchronous confirms that have no outcome yet. Safe to share among threads. The daemon
/// rings the client's first bell, which is its dispatcher's, when a sweep ends.
class PendingConfirms {
 public:
  explicit PendingConfirms(Session& session) noexcept : session_(session) {}
  PendingConfirms(PendingConfirms&&) = delete;
  ~PendingConfirms();

  /// True if the loop must look at once, since no ring will tell it of this one in time.
  bool add(ConfirmHandler callback, shm::Duration timeout);

  bool any() const noexcept { return first_ticket_ != none; }
  bool has_outcome() const noexcept {
    return any() && shm::has_ended(session_.board(), first_ticket_);
  }
  shm::Time first_deadline() const noexcept { return first_deadline_; }
  /// Calls the callback of one that has an outcome or has timed out, if there is one.
  [[gnu::noinline]] bool conclude_one();

 private:
  static constexpr shm::Ticket none{~std::uint64_t{0}};

  struct Pending {
    ConfirmHandler callback;
    shm::Ticket ticket;
    shm::Duration timeout;
    shm::Time deadline;
  };

  void note_first() noexcept;

  std::atomic<shm::Ticket> first_ticket_ = none;
  std::atomic<shm::Time> first_deadline_ = shm::never;
  Session& session_;
  std::mutex mutex_;
  std::uint64_t last_id_ = 0;
  /// By id, which is also the order of their tickets.
  std::map<std::uint64_t, Pending> pending_;
  std::set<std::pair<shm::Time, std::uint64_t>> deadlines_;
};

}  // namespace warren::detail
