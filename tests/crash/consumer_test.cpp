#include <gtest/gtest.h>

#include <array>

#include "crash/scene.hpp"

namespace warren::test {
namespace {

void a_few_messages(Stage& stage) { stage.publish(Stage::small_body, 5); }

std::function<void(Stage&)> taking(std::size_t count) {
  return [count](Stage& stage) {
    stage.take_if_ready();
    stepped([&] { stage.take_if_ready(count); });
    stage.take_if_ready(2);
  };
}

Scene giving_back(void (*give_back)(Delivery&)) {
  return {.arrange = a_few_messages,
          .victim =
              [give_back](Stage& stage) {
                Delivery delivery = stage.receive();
                stage.account().returning(delivery);
                stepped([&] { give_back(delivery); });
                stage.take_if_ready(2);
              },
          .least_points = 3};
}

TEST(ConsumerAtEveryStep, ClaimingAndAcking) {
  sweep({.holder = true, .arrange = a_few_messages, .victim = taking(1), .least_points = 8});
}

TEST(ConsumerAtEveryStep, ClaimingAndAckingABatch) {
  sweep({.arrange = a_few_messages,
         .victim =
             [](Stage& stage) {
               std::array<Delivery, 3> batch;
               stage.take_if_ready();
               stepped([&] {
                 for (auto& delivery :
                      std::span(batch).first(stage.consumer().try_receive(batch))) {
                   stage.account().received(delivery);
                   stage.account().ack(delivery);
                 }
               });
             },
         .least_points = 12});
}

TEST(ConsumerAtEveryStep, ClaimingAndAckingALargeMessage) {
  sweep({.arrange = [](Stage& stage) { stage.publish(Stage::large_body, 3); },
         .victim = taking(1),
         .least_points = 10});
}

TEST(ConsumerAtEveryStep, FollowingTwoLanesFromBlockToBlock) {
  sweep({.arrange =
             [](Stage& stage) {
               for (int turn = 0; turn < 5; ++turn) {
                 stage.stream(Stage::medium_body, 8);
                 stage.publish(Stage::medium_body, 8);
               }
             },
         .victim = taking(70),
         .least_points = 30});
}

TEST(ConsumerAtEveryStep, JoiningClaimingAndLeaving) {
  sweep({.arrange = a_few_messages,
         .victim =
             [](Stage& stage) {
               stepped([&] {
                 stage.take_if_ready();
                 stage.let_go();
               });
             },
         .least_points = 20});
}

TEST(ConsumerAtEveryStep, JoiningARotationClaimingAndLeaving) {
  sweep({.shape = {.dispatch = Dispatch::round_robin},
         .arrange =
             [](Stage& stage) {
               stage.consumer();
               a_few_messages(stage);
             },
         .victim =
             [](Stage& stage) {
               stepped([&] {
                 stage.take_if_ready();
                 stage.let_go();
               });
             },
         .least_points = 20});
}

TEST(ConsumerAtEveryStep, Releasing) {
  sweep(giving_back([](Delivery& delivery) { delivery.release(); }));
}

TEST(ConsumerAtEveryStep, Retrying) {
  sweep(giving_back([](Delivery& delivery) { delivery.retry(); }));
}

TEST(ConsumerAtEveryStep, DroppingADelivery) {
  sweep(giving_back([](Delivery& delivery) { delivery = {}; }));
}

TEST(ConsumerAtEveryStep, GoingBackForARequeuedMessage) {
  sweep({.arrange = a_few_messages,
         .victim =
             [](Stage& stage) {
               Delivery first = stage.receive();
               stage.take(2);
               stage.account().returning(first);
               first.release();
               stepped([&] { stage.take_if_ready(); });
               stage.take_if_ready(2);
             },
         .least_points = 10});
}

}  // namespace
}  // namespace warren::test
