#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "method/clock.hpp"

namespace bench {

/// Counts of durations: exact below 256 ns, and to within 1% above. It holds no pointer, so it can
/// live in shared memory.
class Histogram {
 public:
  void record(Nanos time) noexcept {
    const auto value = static_cast<std::uint64_t>(std::clamp(time, 0ns, longest).count());
    const auto shift = static_cast<unsigned>(std::bit_width(value >> (precision_bits + 1)));
    ++counts_[(std::size_t{shift} << precision_bits) + (value >> shift)];
  }

  void add(const Histogram& other) noexcept;
  std::uint64_t samples() const noexcept;

  /// The time that `fraction` of the samples do not exceed, less one reading of the clock. Each
  /// counts as spread over a tick; otherwise a median of nine ticks could only move by 11%.
  double percentile_ns(double fraction) const;

 private:
  static constexpr unsigned precision_bits = 7;
  static constexpr unsigned range_bits = 34;
  static constexpr Nanos longest{(std::int64_t{1} << range_bits) - 1};

  double samples_below(double nanos, double tick) const noexcept;

  std::array<std::uint64_t, (range_bits - precision_bits + 1) << precision_bits> counts_{};
};

}  // namespace bench
