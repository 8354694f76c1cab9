#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "crash/sweep.hpp"
#include "crash/theatre.hpp"
#include "crash/tracee.hpp"

namespace warren::test {

/// The serving thread of an idle `warrend`, held still from construction so that work can be laid
/// out for it. `done` says whether that work is finished.
class DaemonVictim {
 public:
  DaemonVictim(Daemon& daemon, std::function<bool()> done);

  /// Lets the daemon go on afterwards.
  std::vector<Point> survey(bool ends_when_polling = false);
  /// Has the fault strike at `point`, calls `meanwhile` for as long as the daemon is stopped or
  /// dead, and then lets it go on or starts another. False if the work ended before the point.
  bool strike(const Point& point, Fault fault, const std::function<void()>& meanwhile);

 private:
  Daemon& daemon_;
  Tracee tracee_;
  Tracee::Finish finish_;
};

/// A new broker, for which a derived class lays out some work once it has made `victim`.
struct DaemonScene {
  explicit DaemonScene(Stage::Shape shape = {}) : stage(theatre.stage(shape)) {}

  Theatre theatre;
  Stage stage;
  std::optional<DaemonVictim> victim;
};

/// Sweeps the work that a kind of `DaemonScene` lays out. Its
/// `carry_on` is what clients do during and after the fault, and its `audit` comes last.
template <class Situation>
void sweep_daemon(std::size_t least_points) {
  run({.survey =
           [] {
             Situation situation;
             auto points = situation.victim->survey(true);
             situation.audit();
             return points;
           },
       .trial =
           [](const Point& point, Fault fault) {
             Situation situation;
             situation.theatre.dice.seed(point.offset + point.visit);
             const bool reached =
                 situation.victim->strike(point, fault, [&] { situation.carry_on(); });
             situation.carry_on();
             situation.audit();
             return reached;
           },
       .least_points = least_points});
}

}  // namespace warren::test
