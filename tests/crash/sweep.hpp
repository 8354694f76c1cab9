#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "crash/tracee.hpp"

namespace warren::test {

enum class Fault : std::uint8_t {
  kill,            ///< Others carry on while the daemon clears up.
  stop,            ///< Others carry on, and then the victim does.
  stop_then_kill,  ///< Others carry on, and then the daemon clears up. If the daemon is the
                   ///< victim, it is the client that it is serving that is killed.
};

/// The most points to try where each trial starts a daemon, and where it does not.
inline constexpr std::size_t most_costly_points = 70;
inline constexpr std::size_t most_cheap_points = 160;

struct Sweep {
  /// Performs the operation undisturbed, and lists its points.
  std::function<std::vector<Point>()> survey;
  /// Performs it with a fault at a point, and returns whether the victim came to that point.
  std::function<bool(const Point&, Fault)> trial;
  /// How many points the trials must reach.
  std::size_t least_points;
  /// How many it tries, unless the run is exhaustive.
  std::size_t most_points = most_costly_points;
  std::vector<Fault> faults{Fault::kill, Fault::stop};
};

/// Runs a trial for each fault at each point, until one fails. A kill is tried only where it
/// differs from one at the point before. Unless the run is exhaustive, an instruction in a loop is
/// tried only on its first, second and last visits, and a long operation's points are thinned out.
void run(const Sweep& sweep);

}  // namespace warren::test
