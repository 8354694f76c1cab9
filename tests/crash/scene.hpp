#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "crash/stage.hpp"
#include "crash/victim.hpp"

namespace warren::test {

/// An operation of one client, the victim, and what goes on round it.
struct Scene {
  Stage::Shape shape{};
  /// Whether a third process sleeps on the first queue, and acks whatever it gets.
  bool sleeper = false;
  /// Whether that one joins only once the victim stands at its first step.
  bool sleeper_is_younger = false;
  /// Whether another holds a message, and is killed and reaped while the victim stands still.
  bool holder = false;
  /// Run by the test's process before the victim starts.
  std::function<void(Stage&)> arrange{};
  /// The victim's script, which calls `stepped` once.
  std::function<void(Stage&)> victim{};
  /// Run by the test's process, once, if the victim blocks in the stepped part.
  std::function<void(Stage&)> when_blocked{};
  /// Run by the test's process while the victim is stopped or dead, after `when_blocked` if that
  /// has not run yet. By default it sends several laps through the queues.
  std::function<void(Stage&)> meanwhile{};
  /// Run last, once the victim is reaped. It checks and returns any queues beside the stage's.
  std::function<std::vector<Queue>(Stage&)> audit_others{};
  /// How many points the operation must turn out to have.
  std::size_t least_points = 0;
};

/// Kills the victim, and separately stops it, at each step, on new queues each time. Afterwards
/// the ledger and the queues' counters must agree, and no room, slot or file may have leaked.
void sweep(const Scene& scene);

}  // namespace warren::test
