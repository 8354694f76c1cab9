#pragma once

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstdint>

#include "method/clock.hpp"

namespace bench {

/// Where processes wait for each other. It lives in shared memory, and all of them must choose the
/// same way to wait each time.
class Meeting {
 public:
  explicit Meeting(unsigned parties = 2) noexcept : parties_(parties) {
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&barrier_, &shared, parties);
  }

  /// Keeps the core, because a hypervisor may move a virtual CPU that goes idle.
  void spin() noexcept {
    const std::uint64_t everyone = (arrivals_.fetch_add(1) / parties_ + 1) * parties_;
    for (unsigned turn = 1; arrivals_.load() < everyone; ++turn) {
      relax();
      if (turn % 4096 == 0) {
        sched_yield();  // The other side may need this very core.
      }
    }
  }

  void sleep() noexcept { pthread_barrier_wait(&barrier_); }

 private:
  alignas(128) std::atomic<std::uint64_t> arrivals_{0};
  unsigned parties_;
  pthread_barrier_t barrier_{};
};

}  // namespace bench
