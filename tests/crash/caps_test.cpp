#include <gtest/gtest.h>

#include <set>
#include <string>

#include "crash/scene.hpp"
#include "support/eventually.hpp"

namespace warren::test {
namespace {

constexpr std::size_t places = 10;
constexpr Stage::Shape weighed{.max_ready_bytes = places * Stage::small_body};

std::size_t fill(Stage& stage) {
  std::size_t count = 0;
  while (stage.sender().try_send(1, Stage::small_body, stage.publisher())) {
    ++count;
  }
  return count;
}

// The victim's message may keep its place, or be counted twice until the queue has been empty.
void fill_and_drain(Stage& stage) {
  for (int lap = 0; lap < 3; ++lap) {
    stage.take_ready();
    const std::size_t count = fill(stage);
    EXPECT_LE(count, places + 1);
    EXPECT_GE(count, places - 2);
  }
  stage.take_ready();
}

std::vector<Queue> expect_an_exact_cap(Stage& stage) {
  for (int lap = 0; lap < 2; ++lap) {
    stage.take_ready();
    EXPECT_EQ(fill(stage), places);
  }
  return {};
}

TEST(CapsAtEveryStep, PublishingUnderMaxReadyBytes) {
  sweep({.shape = weighed,
         .victim =
             [](Stage& stage) {
               stage.stream();
               stepped([&] { stage.stream(); });
             },
         .meanwhile = fill_and_drain,
         .audit_others = expect_an_exact_cap,
         .least_points = 15});
}

TEST(CapsAtEveryStep, ReleasingAndClaimingUnderMaxReadyBytes) {
  sweep({.shape = weighed,
         .arrange = [](Stage& stage) { stage.publish(Stage::small_body, 3); },
         .victim =
             [](Stage& stage) {
               Delivery first = stage.receive();
               stage.account().returning(first);
               stepped([&] {
                 first.release();
                 stage.take_if_ready();
               });
             },
         .meanwhile = fill_and_drain,
         .audit_others = expect_an_exact_cap,
         .least_points = 15});
}

// A full queue beside the stage's, whose overflow becomes dead letters.
class Overflowing {
 public:
  Overflowing(const Client& mq, Overflow overflow)
      : dead_(mq.queue("excess")),
        jobs_(
            mq.queue("jobs", {.overflow = overflow, .max_messages = 2, .dead_letter = "excess"})) {}

  /// Each body is new, since the queue counts even those that it turns away.
  std::string next_body(char sender) const {
    return sender + std::to_string(jobs_.stats().published);
  }
  void offer(const std::string& body) {
    const Errc outcome = publisher_.try_publish(body);
    EXPECT_TRUE(outcome == Errc::ok || outcome == Errc::full) << to_string(outcome);
  }
  void offer_some() {
    for (int count = 0; count < 3; ++count) {
      offer(next_body('t'));
    }
  }

  /// Each message is in one of the two queues. Returns them, drained.
  std::vector<Queue> audit() {
    QueueStats stats;
    EXPECT_TRUE(eventually([&] {
      stats = jobs_.stats();
      return stats.dead + stats.held == 0;
    }));
    // One that was being turned away when its publisher died comes back.
    EXPECT_LE(stats.ready, 2 + stats.requeued);
    EXPECT_GE(stats.ready, 2U);
    EXPECT_EQ(stats.ready + stats.dead_lettered, stats.published);
    EXPECT_EQ(stats.dropped, 0U);
    std::set<std::string> bodies;
    for (const Queue& queue : {jobs_, dead_}) {
      for (Consumer consumer = queue.consumer(); Delivery delivery = consumer.try_receive();) {
        EXPECT_TRUE(bodies.emplace(delivery.text()).second) << delivery.text() << " came twice";
        delivery.ack();
      }
    }
    EXPECT_EQ(bodies.size(), stats.published);
    return {jobs_, dead_};
  }

 private:
  Queue dead_;
  Queue jobs_;
  Publisher publisher_ = jobs_.publisher();
};

Scene overflowing(Overflow overflow) {
  const auto offer_some = [=](Stage& stage) { Overflowing(stage.mq(), overflow).offer_some(); };
  return {.arrange = offer_some,
          .victim =
              [=](Stage& stage) {
                Overflowing queue(stage.mq(), overflow);
                queue.offer(queue.next_body('v'));
                const std::string body = queue.next_body('v');
                stepped([&] { queue.offer(body); });
              },
          .meanwhile = offer_some,
          .audit_others = [=](Stage& stage) { return Overflowing(stage.mq(), overflow).audit(); },
          .least_points = 30};
}

TEST(CapsAtEveryStep, BeingTurnedAwayAsADeadLetter) { sweep(overflowing(Overflow::dead_letter)); }

TEST(CapsAtEveryStep, SheddingTheOldestAsADeadLetter) { sweep(overflowing(Overflow::drop_oldest)); }

}  // namespace
}  // namespace warren::test
