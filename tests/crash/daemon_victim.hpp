#pragma once

#include <functional>
#include <vector>

#include "crash/sweep.hpp"
#include "crash/tracee.hpp"
#include "support/daemon.hpp"

namespace warren::test {

/// The serving thread of an idle `warrend`, held still from construction so that work can be laid
/// out for it. `done` says whether that work is finished.
class DaemonVictim {
 public:
  DaemonVictim(Daemon& daemon, std::function<bool()> done);

  /// Lets the daemon go on afterwards.
  std::vector<Point> survey();
  /// Has the fault strike at `point`, calls `meanwhile` for as long as the daemon is stopped or
  /// dead, and then lets it go on or starts another. False if the work ended before the point.
  bool strike(const Point& point, Fault fault, const std::function<void()>& meanwhile);

 private:
  Daemon& daemon_;
  Tracee tracee_;
  Tracee::Finish finish_;
};

}  // namespace warren::test
