#pragma once

#include <gtest/gtest.h>

#include "support/daemon.hpp"
#include "support/fails_with.hpp"

namespace warren::test {

/// A fixture with a real daemon and one client of it. A `Child` calls `daemon.connect()` itself.
class DaemonTest : public ::testing::Test {
 public:
  Daemon daemon;
  Client mq = daemon.connect();
};

}  // namespace warren::test
