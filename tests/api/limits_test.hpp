#pragma once

#include "api/processes_test.hpp"

namespace warren::test {

/// A fixture that ends each test by checking that its client still works.
class Limits : public ProcessesTest {
 public:
  void TearDown() override {
    jobs.publish("still usable");
    EXPECT_EQ(drain(jobs), Texts{"still usable"});
  }

  Queue jobs = mq.queue("jobs");
};

}  // namespace warren::test
