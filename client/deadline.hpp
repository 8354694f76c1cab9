#pragma once

#include <sched.h>

#include <algorithm>
#include <thread>
#include <warren/wait_check.hpp>

#include "shm/clock.hpp"

namespace warren::detail {

/// Gives this thread's `WaitCheck` its turn, and returns when a sleep until `end` must stop for the
/// next.
inline shm::Time check_wait(shm::Time end = {}, bool has_asked = false) {
  WaitCheck* check = WaitCheck::current();
  if (check == nullptr) [[likely]] {
    return end;
  }
  check->check(has_asked);
  return std::min(end, shm::Clock::now() + WaitCheck::interval);
}

/// A timeout that starts when it is first looked at, so that a call which need not wait never
/// reads the clock.
class Deadline {
 public:
  explicit Deadline(shm::Duration timeout) noexcept : timeout_(timeout) {}
  explicit Deadline(shm::Time time) noexcept : timeout_(1), time_(time) {}

  bool is_immediate() const noexcept { return timeout_.count() == 0; }
  shm::Time time() noexcept {
    if (time_ == shm::Time()) {
      time_ = shm::deadline_after(timeout_);
    }
    return time_;
  }
  bool passed() noexcept { return is_immediate() || shm::has_passed(time()); }

 private:
  shm::Duration timeout_;
  shm::Time time_;
};

/// Waits between tries of something that nobody will announce, a little longer each time.
class Backoff {
 public:
  /// False, without waiting, once the deadline has passed.
  bool wait(Deadline& deadline) {
    using namespace std::chrono_literals;
    if (deadline.passed()) {
      return false;
    }
    check_wait();
    if (++tries_ <= 16) {
      ::sched_yield();
    } else {
      // An eighth of the wait so far, so that the delay stays small beside it.
      const shm::Duration nap = std::clamp<shm::Duration>(waited_ / 8, 20us, 10ms);
      waited_ += nap;
      std::this_thread::sleep_for(std::min(nap, deadline.time() - shm::Clock::now()));
    }
    return true;
  }

 private:
  unsigned tries_ = 0;
  shm::Duration waited_{};
};

}  // namespace warren::detail
