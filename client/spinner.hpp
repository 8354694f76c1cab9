#pragma once

#include <sched.h>

#include <algorithm>
#include <cstdint>

#include "client/deadline.hpp"
#include "shm/processor.hpp"

namespace warren::detail {

/// Decides how long one thread spins before it sleeps, from how its last waits went.
class Spinner {
 public:
  /// Spins until `attempt` succeeds or the deadline passes, with no system call.
  template <class Attempt>
  static bool spin(Deadline& deadline, const Attempt& attempt) {
    do {
      if (burst(attempt)) {
        return true;
      }
      check_wait();
    } while (!deadline.passed());
    return false;
  }

  /// Spins for about the cost of a sleep, unless that has kept failing.
  template <class Attempt>
  bool spin_while_it_pays(Deadline& deadline, const Attempt& attempt) {
    if (skips_ != 0) {
      // Spinning gets another try only among waits that it might have won.
      skips_ -= last_sleep_was_short_ ? 1 : 0;
      return false;
    }
    // A peer on this core cannot answer until this thread yields. Now and then, check that it
    // still is one.
    if ((!shares_core_ || ++yields_ % 256 == 0) && burst(attempt)) {
      shares_core_ = false;
      failures_ = 0;
      return true;
    }
    ::sched_yield();
    shares_core_ = attempt();
    bool found = shares_core_;
    if (!found) {
      const shm::Time end = std::min(shm::Clock::now() + budget, deadline.time());
      while (!(found = burst(attempt)) && shm::Clock::now() < end) {
        ::sched_yield();
      }
    }
    failures_ = found ? 0 : std::min(failures_ + 1, 10U);
    skips_ = (1U << failures_) / 4;
    return found;
  }

  /// Reading at a writer's heels takes each line from it before it is written, which slows both. So
  /// a reader that has caught up after a run of `lines` keeps off for a time in proportion. The
  /// next run is then longer if the stream is very fast, and shorter if it is not.
  bool pause_after(std::uint64_t lines, Deadline& deadline) const noexcept {
    if (shares_core_) {
      return false;
    }
    const shm::Duration pause = std::min(static_cast<long>(lines) * pause_per_line, longest_pause);
    for (const shm::Time end = std::min(shm::Clock::now() + pause, deadline.time());
         shm::Clock::now() < end;) {
      shm::relax();
    }
    return true;
  }

  void slept(shm::Duration duration) noexcept { last_sleep_was_short_ = duration < 4 * budget; }

 private:
  /// A little over the time that a sleeping peer takes to wake.
  static constexpr shm::Duration budget = std::chrono::microseconds(60);

  /// Streams that are slower than this for each line never cause a pause.
  static constexpr shm::Duration pause_per_line = std::chrono::nanoseconds(24);
  static constexpr shm::Duration longest_pause = std::chrono::microseconds(5);

  /// A few microseconds of tries.
  template <class Attempt>
  static bool burst(const Attempt& attempt) {
    for (int tries = 0; tries < 128; ++tries) {
      shm::relax();
      if (attempt()) {
        return true;
      }
    }
    return false;
  }

  std::uint32_t failures_ = 0;
  std::uint32_t skips_ = 0;
  std::uint32_t yields_ = 0;
  bool shares_core_ = false;
  bool last_sleep_was_short_ = true;
};

}  // namespace warren::detail
