#include "method/histogram.hpp"

#include <cmath>
#include <functional>
#include <numeric>

namespace bench {

void Histogram::add(const Histogram& other) noexcept {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
}

std::uint64_t Histogram::samples() const noexcept {
  return std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});
}

double Histogram::samples_below(double nanos, double tick) const noexcept {
  double below = 0;
  for (std::size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    if (counts_[bucket] == 0) {
      continue;
    }
    const std::size_t shift = std::max<std::size_t>(bucket >> precision_bits, 1) - 1;
    const auto width = static_cast<double>(std::uint64_t{1} << shift);
    const double middle =
        (static_cast<double>(bucket - (shift << precision_bits)) * width) + ((width - 1) / 2);
    const double share = 0.5 + ((nanos - middle) / std::max(width, tick));
    below += static_cast<double>(counts_[bucket]) * std::clamp(share, 0.0, 1.0);
  }
  return below;
}

double Histogram::percentile_ns(double fraction) const {
  const auto [cost, tick] = clock_grain();
  const double rank = fraction * static_cast<double>(samples());
  double low = 1;
  double high = nanoseconds(longest);
  while (high > low * 1.0005) {
    const double middle = std::sqrt(low * high);
    (samples_below(middle, tick) < rank ? low : high) = middle;
  }
  return std::max(low - cost, 0.0);
}

}  // namespace bench
