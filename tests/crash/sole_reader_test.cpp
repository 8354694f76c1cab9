#include <gtest/gtest.h>

#include "crash/backstage.hpp"
#include "crash/scene.hpp"

namespace warren::test {
namespace {

void a_backlog(Stage& stage) { stage.publish(Stage::small_body, 8); }

void become_sole_reader(Stage& stage) {
  stage.take();
  EXPECT_TRUE(Backstage(stage).has_sole_reader());
}

void a_sole_reader_with_a_backlog(Stage& stage) {
  a_backlog(stage);
  become_sole_reader(stage);
}

// Each consumer joins anew, and each must leave the victim its one message and no other.
void drain_with_two_consumers(Stage& stage) {
  for (int joins = 0; joins < 2; ++joins) {
    stage.publish(Stage::medium_body, 20);
    stage.take_ready();
    const QueueStats stats = stage.queue().stats();
    EXPECT_GE(stats.acked + 1, stats.published) << "the victim holds up a second message";
    stage.let_go();
  }
}

TEST(SoleReaderAtEveryStep, ClaimingWhileOthersJoin) {
  sweep({.arrange = a_backlog,
         .victim =
             [](Stage& stage) {
               become_sole_reader(stage);
               stepped([&] { stage.take_if_ready(2); });
               stage.take_if_ready(2);
             },
         .meanwhile = drain_with_two_consumers,
         .least_points = 16});
}

TEST(SoleReaderAtEveryStep, ResigningAfterAnotherHasJoined) {
  sweep({.arrange = a_backlog,
         .victim =
             [](Stage& stage) {
               become_sole_reader(stage);
               stage.settle(stage.queue().consumer().try_receive());
               stepped([&] { stage.take_if_ready(); });
               stage.take_if_ready(2);
             },
         .meanwhile = drain_with_two_consumers,
         .least_points = 8});
}

TEST(ConsumerAtEveryStep, JoiningASoleReader) {
  sweep({.arrange = a_sole_reader_with_a_backlog,
         .victim =
             [](Stage& stage) {
               stage.consumer();
               stepped([&] { stage.take_if_ready(); });
               stage.take_if_ready(2);
             },
         .least_points = 20});
}

TEST(ConsumerAtEveryStep, GettingBesideASoleReader) {
  sweep({.arrange = a_sole_reader_with_a_backlog,
         .victim =
             [](Stage& stage) {
               stepped([&] { stage.settle(stage.queue().get()); });
               stage.settle(stage.queue().get());
             },
         .least_points = 20});
}

}  // namespace
}  // namespace warren::test
