#pragma once

#include <functional>

#include "api/messages.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {

/// A fixture for tests whose clients are separate processes.
class ProcessesTest : public DaemonTest {
 public:
  /// Starts a process that has a client of its own.
  Child spawn(const std::function<void(const Client& own, const Channel& parent)>& body) const {
    return Child([&](const Channel& parent) { body(daemon.connect(), parent); });
  }

  /// Runs such a process to its end.
  void elsewhere(const std::function<void(const Client& own)>& body) const {
    Child([&] { body(daemon.connect()); }).join();
  }

  /// Waits for the child's next note, and then for it to block.
  static void await_sleep(const Child& child) {
    child.receive();
    ASSERT_TRUE(eventually([&] { return child.asleep(); }));
  }
};

}  // namespace warren::test
