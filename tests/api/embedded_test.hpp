#pragma once

#include <gtest/gtest.h>

#include <warren/broker.hpp>

#include "api/messages.hpp"
#include "support/eventually.hpp"
#include "support/fails_with.hpp"

namespace warren::test {

/// A fixture with the broker on a thread of the test's own process, and one client of it.
class EmbeddedTest : public ::testing::Test {
 public:
  Broker broker = Broker::temporary();
  Client mq = broker.connect({.timeout = patience});
};

}  // namespace warren::test
