#include "method/clock.hpp"

#include <algorithm>
#include <numeric>

namespace bench {
namespace {

double reading_cost_ns() {
  constexpr int readings = 1000;
  std::vector<double> costs;
  for (int batch = 0; batch < 101; ++batch) {
    const Nanos start = now();
    Nanos last = start;
    for (int i = 0; i < readings; ++i) {
      last = now();
    }
    costs.push_back(nanoseconds(last - start) / readings);
  }
  return median(costs);
}

/// Intervals of every length come out bunched at multiples of the tick, with gaps between.
double tick_ns() {
  std::vector<Nanos> intervals;
  for (int i = 0; i < 20'000; ++i) {
    const Nanos start = now();
    for (int turn = 0; turn < i % 256; ++turn) {
      asm volatile("");
    }
    intervals.push_back(now() - start);
  }
  std::ranges::sort(intervals);
  std::adjacent_difference(intervals.begin(), intervals.end(), intervals.begin());
  const auto fifth = std::ssize(intervals) / 5;
  return nanoseconds(*std::max_element(intervals.begin() + fifth, intervals.end() - fifth)) + 1;
}

}  // namespace

const ClockGrain& clock_grain() {
  static const ClockGrain grain{reading_cost_ns(), tick_ns()};
  return grain;
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace bench
