#include "client/confirms.hpp"

#include <system_error>

#include "client/subscriber.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

namespace {

/// Throws unless the ticket's sweep is on disk.
void check_outcome(Session& session, shm::Ticket ticket, shm::Duration timeout) {
  const shm::Board& board = session.board();
  const std::string& dir = board.directory().path();
  if (!shm::has_ended(board, ticket)) {
    board.check_current();
    if (!shm::LifeLock::is_held(board.directory().lock())) {
      fail(Errc::no_broker,
           "no broker is running in {:?} to confirm (waited {}), so the outcome is unknown; start "
           "one with `warrend`, and confirm again",
           dir, duration_text(timeout));
    }
    fail(Errc::timeout,
         "the broker in {:?} did not confirm within {}, so the outcome is unknown; check its disk "
         "and that warrend is not stopped, and confirm again",
         dir, duration_text(timeout));
  }
  if (const int error = shm::failure_of(board, ticket); error != 0) {
    fail(Errc::storage,
         "the broker in {:?} cannot write its journal: {}; the messages are in memory but not on "
         "disk; see warrend's log, mend or free its --data disk, and confirm again",
         dir, std::generic_category().message(error));
  }
  if (shm::has_unjournalled_queues(board)) {
    for (const auto& queue : session.segments()) {
      if (!queue->deleted() && queue->header().unjournalled.load(shm::relaxed) != 0) {
        queue->fail_corrupt();
      }
    }
  }
}

}  // namespace

void confirm(Session& session, Timeout timeout) {
  using namespace std::chrono_literals;
  shm::Board& board = session.board();
  const shm::Duration limit = session.resolve(timeout);
  const shm::Ticket ticket = shm::request_sweep(board);
  for (Deadline deadline(limit);
       !shm::has_ended(board, ticket) && !board.retired() && !deadline.passed();) {
    // A daemon that is killed just as it ends a sweep wakes nobody.
    shm::await_sweep(board, ticket, check_wait(std::min(deadline.time(), shm::Clock::now() + 1s)));
  }
  check_outcome(session, ticket, limit);
}

PendingConfirms::~PendingConfirms() { shm::set_confirming(session_.board(), false); }

void PendingConfirms::note_first() noexcept {
  first_ticket_ = pending_.empty() ? none : pending_.begin()->second.ticket;
  first_deadline_ = pending_.empty() ? shm::never : deadlines_.begin()->first;
}

bool PendingConfirms::add(ConfirmHandler callback, shm::Duration timeout) {
  const shm::Time deadline = shm::deadline_after(timeout);
  const std::lock_guard lock(mutex_);
  if (pending_.empty()) {
    shm::set_confirming(session_.board(), true);
  }
  const bool is_first = deadline < first_deadline();
  const shm::Ticket ticket = shm::request_sweep(session_.board());
  pending_.emplace_hint(pending_.end(), ++last_id_,
                        Pending{std::move(callback), ticket, timeout, deadline});
  deadlines_.emplace_hint(deadlines_.end(), deadline, last_id_);
  note_first();
  return is_first || has_outcome();
}

bool PendingConfirms::conclude_one() {
  if (!has_outcome() && !shm::has_passed(first_deadline())) {
    return false;
  }
  std::unique_lock lock(mutex_);
  const auto entry =
      pending_.extract(has_outcome() ? pending_.begin()->first : deadlines_.begin()->second);
  const Pending& pending = entry.mapped();
  deadlines_.erase({pending.deadline, entry.key()});
  note_first();
  if (pending_.empty()) {
    shm::set_confirming(session_.board(), false);
  }
  lock.unlock();

  std::optional<Error> failure;
  try {
    check_outcome(session_, pending.ticket, pending.timeout);
  } catch (const Error& error) {
    failure = error;
  }
  try {
    pending.callback(failure);
  } catch (...) {
    session_.report(
        Error(Errc::handler, text("the callback of a confirm threw {:?}", current_reason())));
  }
  return true;
}

}  // namespace warren::detail
