#pragma once

#include <chrono>

namespace warren {

/// A chrono duration or `forever`. `{}` stands for the client's default.
class Timeout {
 public:
  constexpr Timeout() noexcept = default;

  /// A negative duration is zero; one of a century or more is `forever`.
  template <class Rep, class Period>
  constexpr Timeout(std::chrono::duration<Rep, Period> duration) noexcept {
    const std::chrono::duration<double> seconds = duration;
    if (seconds >= std::chrono::years(100)) {
      value_ = std::chrono::nanoseconds::max();
    } else if (seconds.count() > 0) {
      value_ = std::chrono::ceil<std::chrono::nanoseconds>(duration);
    } else {
      value_ = std::chrono::nanoseconds::zero();
    }
  }

  /// The duration, which is `nanoseconds::max()` for `forever` and `fallback` for `{}`.
  constexpr std::chrono::nanoseconds value_or(std::chrono::nanoseconds fallback) const noexcept {
    return value_.count() < 0 ? fallback : value_;
  }

  constexpr bool operator==(const Timeout&) const noexcept = default;

 private:
  std::chrono::nanoseconds value_{-1};
};

inline constexpr Timeout forever{std::chrono::hours::max()};

}  // namespace warren
