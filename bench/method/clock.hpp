#pragma once

#include <chrono>
#include <vector>

namespace bench {

using namespace std::chrono_literals;
using Nanos = std::chrono::nanoseconds;

/// The monotonic clock, which every process on the host shares.
inline Nanos now() noexcept { return std::chrono::steady_clock::now().time_since_epoch(); }

inline double seconds(Nanos time) noexcept { return std::chrono::duration<double>(time).count(); }
inline double nanoseconds(Nanos time) noexcept { return static_cast<double>(time.count()); }

/// What a reading of the clock costs, and the step in which it advances.
struct ClockGrain {
  double cost_ns;
  double tick_ns;
};
const ClockGrain& clock_grain();

double median(std::vector<double> values);

/// One turn of a spin.
inline void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

}  // namespace bench
