#pragma once

#include <cstddef>
#include <functional>
#include <random>

#include "crash/stage.hpp"
#include "support/daemon.hpp"

namespace warren::test {

/// A daemon, the test's own client of it, and the ledger of all their messages.
struct Theatre {
  /// A stage for the test's process.
  Stage stage(Stage::Shape shape) { return {daemon.dir(), mq, ledger, observer, shape}; }
  /// A stage on a new connection, for a child.
  Stage join(Actor actor, Stage::Shape shape) {
    return {daemon.dir(), daemon.connect(), ledger, actor, shape};
  }

  /// Sends several laps through the stage's queues, differently each time.
  void churn(Stage& stage);
  /// Tells the daemon that memory is short, as a client does that is refused some.
  void report_pressure() const;
  /// Returns once the daemon has removed every shared buffer that it thinks nobody needs.
  void collect_buffers();
  /// Waits until only this many clients are left, in the daemon's count and in its directory.
  void await_clients(std::size_t count) const;
  /// Calls `drain` until the counters say that each message published is acked.
  static void await_drained(const Stage& stage, const std::function<void()>& drain);
  /// Once every child has gone: drains the queues, checks that the ledger and the counters agree
  /// and that no room, memory, lane, slot or file has leaked, and deletes the queues and any
  /// drained `others`.
  void audit(Stage& stage, const std::vector<Queue>& others = {});

  Daemon daemon;
  Client mq = daemon.connect();
  Ledger ledger;
  Actor observer = ledger.enrol();
  std::minstd_rand dice;
};

}  // namespace warren::test
