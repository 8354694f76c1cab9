#pragma once

#include <chrono>
#include <ctime>

namespace warren::shm {

/// CLOCK_MONOTONIC, which every process shares and nobody can step.
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = std::chrono::nanoseconds;

inline constexpr Time never = Time::max();
inline constexpr Duration default_retry_delay = std::chrono::milliseconds(100);
inline constexpr Duration max_retry_delay = std::chrono::days(3650);

/// The most by which `coarse_now` trails the clock: two ticks of the slowest kernel.
inline constexpr Duration coarse_lag = std::chrono::milliseconds(20);

/// The clock as of the last tick, at a fifth of the cost.
inline Time coarse_now() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return Time(std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec));
}

inline Time deadline_after(Duration timeout) noexcept {
  return timeout == Duration::max() ? never : Clock::now() + timeout;
}

inline bool has_passed(Time deadline) noexcept {
  return deadline != never && coarse_now() + coarse_lag >= deadline && Clock::now() >= deadline;
}

inline timespec to_timespec(Duration duration) noexcept {
  return {duration.count() / std::nano::den, duration.count() % std::nano::den};
}

}  // namespace warren::shm
