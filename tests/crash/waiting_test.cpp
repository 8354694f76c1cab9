// Nothing follows the one message in these scenes, so no later publish can make up for a lost
// wake-up.

#include <gtest/gtest.h>
#include <poll.h>

#include <chrono>

#include "crash/backstage.hpp"
#include "crash/scene.hpp"
#include "support/eventually.hpp"

namespace warren::test {
namespace {

void publish_one(Stage& stage) { stage.publish(); }
void nothing(Stage& /*stage*/) {}

void expect_none_ready(Stage& stage) {
  EXPECT_TRUE(eventually([&] { return stage.queue().stats().ready == 0; }))
      << "a consumer sleeps while a message waits";
}

void expect_all_claimed(Stage& stage) {
  Backstage backstage(stage);
  EXPECT_TRUE(eventually([&] { return !backstage.has_unclaimed_message(); }))
      << "a consumer sleeps while a message waits";
}

void take_when_readable(Stage& stage) {
  pollfd entry{.fd = stage.consumer().fd(), .events = POLLIN, .revents = 0};
  while (stage.take_ready() == 0) {
    ASSERT_EQ(::poll(&entry, 1, std::chrono::milliseconds(patience).count()), 1);
  }
}

TEST(SleeperAtEveryStep, SleepingOnAFutex) {
  sweep({.victim =
             [](Stage& stage) {
               stage.consumer();
               stepped([&] { stage.take(); });
             },
         .when_blocked = publish_one,
         .meanwhile = nothing,
         .least_points = 20});
}

TEST(SleeperAtEveryStep, SleepingOnADescriptor) {
  sweep({.victim =
             [](Stage& stage) {
               stage.consumer().fd();
               stepped([&] { take_when_readable(stage); });
             },
         .when_blocked = publish_one,
         .meanwhile = nothing,
         .least_points = 20});
}

TEST(SleeperAtEveryStep, SleepingBesideAKeptLane) {
  sweep({.arrange = [](Stage& stage) { stage.stream(); },
         .victim =
             [](Stage& stage) {
               stage.take();
               stepped([&] { stage.take(); });
             },
         .when_blocked = [](Stage& stage) { stage.stream(); },
         .meanwhile = nothing,
         .least_points = 20});
}

// The first message wakes the other sleeper, so that the victim, longest idle, is woken for the
// second. Whatever the victim has not claimed must reach the other while the victim stands still.
TEST(SleeperAtEveryStep, SleepingAndWakingBesideAnotherSleeper) {
  sweep({.sleeper = true,
         .victim =
             [](Stage& stage) {
               stage.consumer();
               stepped(
                   [&] { stage.settle(stage.consumer().receive(std::chrono::milliseconds(50))); });
             },
         .when_blocked = [](Stage& stage) { stage.publish(Stage::small_body, 2); },
         .meanwhile = expect_all_claimed,
         .least_points = 15});
}

TEST(WakerAtEveryStep, PublishingOnABorrowedLane) {
  sweep({.sleeper = true,
         .victim =
             [](Stage& stage) {
               stage.publish();
               expect_none_ready(stage);
               stepped([&] { stage.publish(); });
             },
         .meanwhile = nothing,
         .least_points = 15});
}

TEST(WakerAtEveryStep, PublishingOnAKeptLane) {
  sweep({.sleeper = true,
         .victim =
             [](Stage& stage) {
               stage.stream();
               expect_none_ready(stage);
               stepped([&] { stage.stream(); });
             },
         .meanwhile = nothing,
         .least_points = 12});
}

TEST(WakerAtEveryStep, PublishingWhileAProducerAndTheReaperWakeTheSameSleeper) {
  sweep({.sleeper = true,
         .holder = true,
         .victim = [](Stage& stage) { stepped([&] { stage.publish(); }); },
         .meanwhile =
             [](Stage& stage) {
               stage.publish();
               expect_none_ready(stage);
             },
         .least_points = 20});
}

}  // namespace
}  // namespace warren::test
