#include <gtest/gtest.h>

#include "crash/scene.hpp"

namespace warren::test {
namespace {

constexpr std::size_t one_lap = Stage::queue_bytes / Stage::medium_body;

// Runs `operation` once to warm up, once stepped, and once more to show that a stop did no harm.
void between_its_like(const std::function<void()>& operation) {
  operation();
  stepped(operation);
  operation();
}

// Leaves the queue with blocks that have been used and can be used again.
void go_round(Stage& stage) {
  for (int burst = 0; burst < 4; ++burst) {
    stage.stream(Stage::medium_body, one_lap / 3);
    stage.take_ready();
  }
}

TEST(ProducerAtEveryStep, PublishingOnAKeptLane) {
  sweep({.victim = [](Stage& stage) { between_its_like([&] { stage.stream(); }); },
         .least_points = 6});
}

TEST(ProducerAtEveryStep, PublishingOnABorrowedLane) {
  sweep({.victim = [](Stage& stage) { between_its_like([&] { stage.publish(); }); },
         .least_points = 10});
}

TEST(ProducerAtEveryStep, KeepingALaneOfANewQueueAndGivingItBack) {
  sweep({.victim =
             [](Stage& stage) {
               stepped([&] {
                 stage.stream();
                 stage.let_go();
               });
               stage.publish();
             },
         .least_points = 20});
}

TEST(ProducerAtEveryStep, PublishingABatchThatGrowsTheQueue) {
  sweep({.victim =
             [](Stage& stage) {
               between_its_like([&] {
                 stage.sender().send_batch(1, Stage::medium_body, 40, stage.publisher());
               });
             },
         .least_points = 30});
}

TEST(ProducerAtEveryStep, ReusingBlocks) {
  sweep({.holder = true,
         .victim =
             [](Stage& stage) {
               go_round(stage);
               stepped([&] { stage.stream(Stage::medium_body, 40); });
               stage.stream();
             },
         .least_points = 30});
}

// No consumer has come to the end of the victim's old block by the time the lane has a new owner.
TEST(ProducerAtEveryStep, OpeningABlockAheadOfTheConsumers) {
  sweep({.arrange = [](Stage& stage) { stage.publish(Stage::medium_body, 7); },
         .victim = [](Stage& stage) { stepped([&] { stage.publish(Stage::medium_body, 2); }); },
         .meanwhile = [](Stage& stage) { stage.publish(4 * Stage::medium_body, 4); },
         .least_points = 30});
}

TEST(ProducerAtEveryStep, ReclaimingTheBlocksOfAnotherLane) {
  sweep({.arrange =
             [](Stage& stage) {
               while (stage.sender().try_send(1, Stage::medium_body, stage.publisher())) {
               }
               stage.take_ready();
             },
         .victim =
             [](Stage& stage) {
               stepped([&] { stage.publish(Stage::large_body); });
               stage.publish();
             },
         .least_points = 30});
}

// Another client's `confirm` must not wait for the victim.
TEST(ProducerAtEveryStep, PublishingToADurableQueueAndConfirming) {
  sweep({.shape = {.durable = true},
         .victim =
             [](Stage& stage) {
               between_its_like([&] {
                 stage.publish();
                 stage.mq().confirm();
               });
             },
         .least_points = 15});
}

TEST(ProducerAtEveryStep, PublishingALargeMessage) {
  sweep(
      {.victim = [](Stage& stage) { between_its_like([&] { stage.publish(Stage::large_body); }); },
       .least_points = 20});
}

TEST(ProducerAtEveryStep, PublishingASmallLoan) {
  sweep({.victim =
             [](Stage& stage) {
               between_its_like([&] { stage.sender().send_loan(1, 100, stage.publisher()); });
             },
         .least_points = 20});
}

TEST(ProducerAtEveryStep, PublishingALargeLoan) {
  sweep({.victim =
             [](Stage& stage) {
               between_its_like(
                   [&] { stage.sender().send_loan(1, Stage::large_body, stage.publisher()); });
             },
         .least_points = 20});
}

TEST(ProducerAtEveryStep, DroppingALoan) {
  sweep({.victim =
             [](Stage& stage) {
               between_its_like([&] { stage.publisher().loan(Stage::large_body); });
             },
         .least_points = 3});
}

TEST(ProducerAtEveryStep, FanningOutOnKeptLanes) {
  sweep({.shape = {.queues = 3},
         .victim =
             [](Stage& stage) {
               Publisher publisher = stage.fanout().publisher();
               between_its_like(
                   [&] { stage.sender().try_send(stage.all(), Stage::small_body, publisher); });
             },
         .least_points = 15});
}

TEST(ProducerAtEveryStep, FanningOutOnBorrowedLanes) {
  sweep({.shape = {.queues = 2},
         .victim =
             [](Stage& stage) {
               between_its_like([&] {
                 stage.sender().send(stage.all(), Stage::small_body,
                                     [&](Bytes body) { stage.fanout().publish(body); });
               });
             },
         .least_points = 20});
}

TEST(ProducerAtEveryStep, FanningOutALoan) {
  sweep({.shape = {.queues = 2},
         .victim =
             [](Stage& stage) {
               Publisher publisher = stage.fanout().publisher();
               between_its_like(
                   [&] { stage.sender().send_loan(stage.all(), Stage::large_body, publisher); });
             },
         .least_points = 30});
}

TEST(ProducerAtEveryStep, BackingOutOfAFanOutThatOneQueueRefuses) {
  sweep({.shape = {.queues = 2},
         .arrange =
             [](Stage& stage) {
               Publisher second = stage.queues()[1].publisher();
               while (stage.sender().try_send(0b10, Stage::large_body, second)) {
               }
             },
         .victim =
             [](Stage& stage) {
               Publisher publisher = stage.fanout().publisher();
               const auto send = [&] {
                 return stage.sender().try_send(stage.all(), Stage::large_body, publisher);
               };
               EXPECT_FALSE(send());
               stepped(send);
             },
         .least_points = 10});
}

}  // namespace
}  // namespace warren::test
