// A large loan for several queues is one buffer, which its publisher reuses and the daemon removes.
// While each victim stands still, both of them try to.

#include <gtest/gtest.h>

#include "crash/scene.hpp"

namespace warren::test {
namespace {

constexpr Stage::Shape two_queues_sharing{.queues = 2, .shares = true};

TEST(SharerAtEveryStep, MakingABufferAndPublishingIt) {
  sweep({.shape = two_queues_sharing,
         .victim =
             [](Stage& stage) {
               stepped([&] { stage.share(); });
               stage.share();
             },
         .least_points = 50});
}

TEST(SharerAtEveryStep, ReusingOneBufferWhileAnotherIsHeld) {
  sweep({.shape = two_queues_sharing,
         .victim =
             [](Stage& stage) {
               stage.share(2);
               Delivery held = stage.receive();
               stage.take_ready();
               stepped([&] { stage.share(); });
               stage.share();
               stage.account().ack(held);
             },
         .least_points = 50});
}

TEST(SharerAtEveryStep, DroppingALoanAndLeaving) {
  sweep({.shape = two_queues_sharing,
         .victim =
             [](Stage& stage) {
               stage.share();
               stepped([&] {
                 stage.sharer().loan(Stage::shared_body);
                 stage.let_go();
               });
             },
         .least_points = 30});
}

TEST(ConsumerAtEveryStep, MappingReadingAndAckingASharedLoan) {
  sweep({.shape = two_queues_sharing,
         .arrange = [](Stage& stage) { stage.share(3); },
         .victim =
             [](Stage& stage) {
               stage.take();
               stepped([&] { stage.take_if_ready(); });
               stage.take_if_ready(2);
             },
         .least_points = 25});
}

TEST(ConsumerAtEveryStep, ReleasingASharedLoan) {
  sweep({.shape = two_queues_sharing,
         .arrange = [](Stage& stage) { stage.share(); },
         .victim =
             [](Stage& stage) {
               Delivery delivery = stage.receive();
               stage.account().returning(delivery);
               stepped([&] { delivery.release(); });
               stage.take_if_ready();
             },
         .least_points = 3});
}

}  // namespace
}  // namespace warren::test
