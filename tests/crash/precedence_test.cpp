// Who gets messages first, and which: exclusive and single active consumers, and priorities.

#include <gtest/gtest.h>

#include "crash/scene.hpp"

namespace warren::test {
namespace {

bool is_admitted(const std::function<void()>& join) {
  try {
    join();
    return true;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Errc::denied) << error.what();
    return false;
  }
}

void expect_one_consumer(const Stage& stage) {
  EXPECT_EQ(stage.queue().stats().consumers, 1U) << "an exclusive consumer has company";
}

TEST(ExclusiveConsumerAtEveryStep, LeavingAndJoining) {
  sweep({.arrange = [](Stage& stage) { stage.publish(Stage::small_body, 3); },
         .victim =
             [](Stage& stage) {
               Consumer consumer = stage.queue().consumer({.exclusive = true});
               bool admitted = false;
               stepped([&] {
                 consumer = {};
                 admitted =
                     is_admitted([&] { consumer = stage.queue().consumer({.exclusive = true}); });
               });
               if (admitted) {
                 expect_one_consumer(stage);
                 stage.settle(consumer.try_receive());
               }
             },
         .meanwhile =
             [](Stage& stage) {
               if (is_admitted([&] { stage.consumer(); })) {
                 expect_one_consumer(stage);
                 stage.take_ready();
               }
             },
         .least_points = 20});
}

TEST(ExclusiveConsumerAtEveryStep, BeingRefused) {
  sweep({.arrange = [](Stage& stage) { stage.consumer(); },
         .victim =
             [](Stage& stage) {
               // The first exception of a process takes the longest.
               const auto join = [&] { stage.queue().consumer({.exclusive = true}); };
               EXPECT_FALSE(is_admitted(join));
               stepped([&] { EXPECT_FALSE(is_admitted(join)); });
             },
         .meanwhile =
             [](Stage& stage) { EXPECT_TRUE(is_admitted([&] { stage.queue().consumer(); })); },
         .least_points = 8});
}

// The sleeper is older than a new consumer, whatever the victim does.
void expect_to_stand_by(Stage& stage) {
  stage.publish();
  EXPECT_FALSE(stage.queue().consumer().try_receive());
}

// In these two, the sleeper must take over in the end, since nobody else drains the queue.
TEST(SingleActiveAtEveryStep, ClaimingAndHandingOver) {
  sweep({.shape = {.single_active = true},
         .sleeper = true,
         .sleeper_is_younger = true,
         .arrange = [](Stage& stage) { stage.publish(Stage::small_body, 4); },
         .victim =
             [](Stage& stage) {
               stage.take();
               stepped([&] {
                 stage.take();
                 stage.let_go();
               });
             },
         .meanwhile = expect_to_stand_by,
         .least_points = 20});
}

TEST(SingleActiveAtEveryStep, TakingOver) {
  sweep({.shape = {.single_active = true},
         .sleeper = true,
         .sleeper_is_younger = true,
         .arrange =
             [](Stage& stage) {
               stage.publish(Stage::small_body, 4);
               stage.take();
             },
         .victim =
             [](Stage& stage) {
               EXPECT_FALSE(stage.consumer().try_receive());
               stepped([&] { stage.take(); });
             },
         .when_blocked = [](Stage& stage) { stage.let_go(); },
         .meanwhile = expect_to_stand_by,
         .least_points = 20});
}

void a_mixed_backlog(Stage& stage) {
  for (int turn = 0; turn < 2; ++turn) {
    stage.stream(Stage::medium_body, 5);
    stage.publish(Stage::medium_body, 5);
  }
}

// What a dead victim held may come back at any time.
void drain_by_priority(Stage& stage) {
  for (int lap = 0; lap < 16; ++lap) {
    a_mixed_backlog(stage);
    for (std::uint8_t last = top_priority; Delivery delivery = stage.consumer().try_receive();) {
      if (!delivery.redelivered()) {
        EXPECT_LE(delivery.priority().value_or(0), last);
        last = delivery.priority().value_or(0);
      }
      stage.account().received(delivery);
      stage.account().ack(delivery);
    }
  }
}

TEST(PrioritiesAtEveryStep, ClaimingAndReleasing) {
  sweep({.shape = {.ranks = true},
         .arrange = a_mixed_backlog,
         .victim =
             [](Stage& stage) {
               Delivery first = stage.receive();
               stage.account().returning(first);
               stepped([&] {
                 first.release();
                 stage.take_if_ready(2);
               });
               stage.take_if_ready(2);
             },
         .meanwhile = drain_by_priority,
         .least_points = 30});
}

TEST(PrioritiesAtEveryStep, Publishing) {
  sweep({.shape = {.ranks = true},
         .arrange = a_mixed_backlog,
         .victim =
             [](Stage& stage) {
               stage.stream();
               stepped([&] { stage.stream(Stage::small_body, 2); });
               stage.stream();
             },
         .meanwhile = drain_by_priority,
         .least_points = 10});
}

}  // namespace
}  // namespace warren::test
