#include "crash/sweep.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <exception>
#include <map>

#include "crash/exhaustive.hpp"

namespace warren::test {
namespace {

std::vector<Point> sample(std::vector<Point> points, std::size_t most_points) {
  std::map<std::uint64_t, std::vector<unsigned>> visits;
  for (const Point& point : points) {
    visits[point.offset].push_back(point.visit);
  }
  std::erase_if(points, [&](const Point& point) {
    const auto& all = visits[point.offset];
    return !point.system_call && all.size() > 3 && point.visit > all[1] && point.visit < all.back();
  });
  std::vector<Point> thinned;
  const std::size_t count = std::min(points.size(), most_points);
  thinned.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    thinned.push_back(points[index * points.size() / count]);
  }
  return thinned;
}

}  // namespace

void run(const Sweep& sweep) {
  if (!can_trace()) {
    GTEST_SKIP() << "ptrace with hardware breakpoints is not allowed here";
  }
  const std::vector<Point> points = sweep.survey();
  constexpr std::array names{"kill", "stop", "stop, then kill"};
  const std::vector<Point> chosen = exhaustive() ? points : sample(points, sweep.most_points);
  std::size_t trials = 0;
  std::size_t reached = 0;
  for (const Point& point : chosen) {
    bool came = false;
    for (const Fault fault : sweep.faults) {
      if (fault != Fault::stop && !point.follows_effect) {
        continue;
      }
      SCOPED_TRACE(
          fmt::format("{} at {}", names.at(static_cast<std::size_t>(fault)), to_string(point)));
      try {
        came |= sweep.trial(point, fault);
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
      if (::testing::Test::HasFailure()) {
        return;
      }
      ++trials;
    }
    reached += came ? 1 : 0;
  }
  fmt::print("{} points, {} tried, {} reached, {} trials\n", points.size(), chosen.size(), reached,
             trials);
  EXPECT_GE(reached, sweep.least_points) << "too few for this operation to have been swept";
}

}  // namespace warren::test
