// `max_ready_bytes`, caps of 0, and what becomes of the messages that a cap leaves out.

#include "api/processes_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

class Caps : public ProcessesTest {
 public:
  Queue capped(QueueOptions options) const {
    options.dead_letter = "lost";
    return mq.private_queue(options);
  }

  Consumer lost = mq.queue("lost").consumer();
};

TEST_F(Caps, MaxReadyBytesCountsTheBodiesOfUnclaimedMessages) {
  const auto jobs = mq.queue("jobs", {.overflow = Overflow::reject, .max_ready_bytes = 10});
  jobs.publish("123456", {.headers = {{"not", "counted"}}});
  EXPECT_ERROR(jobs.publish("12345"), Errc::full, "jobs", "max_ready_bytes");
  jobs.publish("1234");
  jobs.publish("");
  auto held = jobs.get();
  jobs.publish("123456");
  held.release();
  EXPECT_ERROR(jobs.publish(""), Errc::full);
  EXPECT_EQ(drain(jobs), (Texts{"123456", "1234", "", "123456"}));
  EXPECT_EQ(jobs.publish("0123456789"), 1U);
}

TEST_F(Caps, ALaterMaxReadyBytesCountsTheBacklog) {
  const auto jobs = mq.queue("jobs", {.overflow = Overflow::reject});
  auto consumer = jobs.consumer();
  publish_all(jobs, {"taken", noise(100 * kib), "four"});
  take(consumer, 1);
  mq.queue("jobs", {.max_ready_bytes = 100 * kib + 5});
  jobs.publish("1");
  EXPECT_ERROR(jobs.publish("2"), Errc::full);
  take(consumer, 1);
  EXPECT_EQ(jobs.publish(noise(100 * kib)), 1U);
}

TEST_F(Caps, ABodyAboveTheCapIsNotWaitedFor) {
  EXPECT_ERROR(mq.queue("jobs", {.max_ready_bytes = 3}).publish("four", {.timeout = forever}),
               Errc::too_large, "max_ready_bytes");
}

TEST_F(Caps, DropOldestMakesDeadLettersIfTheyHaveSomewhereToGo) {
  for (const QueueOptions& options :
       {QueueOptions{.overflow = Overflow::drop_oldest, .max_messages = 3},
        QueueOptions{.overflow = Overflow::drop_oldest, .max_ready_bytes = 9}}) {
    const auto jobs = capped(options);
    publish_all(jobs, numbers(100, 999));
    EXPECT_EQ(jobs.stats().dropped, 0U);
    EXPECT_EQ(take(lost, 897), numbers(100, 996));
    EXPECT_EQ(drain(jobs), numbers(997, 999));
  }
}

TEST_F(Caps, DropOldestLosesNoDeadLetterAtMaxBytes) {
  const auto jobs = capped({.overflow = Overflow::drop_oldest, .max_bytes = 64 * kib});
  publish_all(jobs, numbers(1, 3000));
  const Texts kept = drain(jobs);
  ASSERT_GE(kept.size(), 500U);
  const int first_kept = 3001 - static_cast<int>(kept.size());
  EXPECT_EQ(kept, numbers(first_kept, 3000));
  EXPECT_EQ(take(lost, first_kept - 1), numbers(1, first_kept - 1));
}

TEST_F(Caps, DeadLettersThatWaitTakeNoPlace) {
  const auto jobs = capped({.overflow = Overflow::reject, .max_messages = 1});
  daemon.kill();
  jobs.publish("1");
  jobs.get().reject();
  jobs.publish("2");
  EXPECT_ERROR(jobs.publish("3"), Errc::full);
  EXPECT_EQ(jobs.stats().ready, 2U);
  EXPECT_EQ(jobs.stats().dead, 1U);
  EXPECT_EQ(jobs.stats().requeued, 0U);
}

TEST_F(Caps, ARequeueIntoAFullQueueDropsTheRequeued) {
  const auto jobs = capped({.overflow = Overflow::drop_oldest, .max_messages = 1});
  jobs.publish("old");
  auto held = jobs.get();
  jobs.publish("new");
  held.release();
  EXPECT_EQ(take(lost, 1), Texts{"old"});
  EXPECT_EQ(drain(jobs), Texts{"new"});
}

TEST_F(Caps, WhatIsTurnedAwayBecomesADeadLetter) {
  const auto news = mq.fanout("news");
  const auto jobs = capped({.overflow = Overflow::dead_letter, .max_messages = 1}).bind(news);
  const auto roomy = news.subscribe();
  const std::string large = noise(200 * kib);
  auto publisher = jobs.publisher();
  jobs.publish("kept");
  EXPECT_ERROR(jobs.publish("refused", {.timeout = forever}), Errc::full, "max_messages");
  EXPECT_ERROR(lend(publisher, large), Errc::full);
  EXPECT_EQ(news.publish("shared", {.skip_full = true}), 1U);
  EXPECT_TRUE(take(lost, 3) == (Texts{"refused", large, "shared"}));
  EXPECT_EQ(drain(jobs), Texts{"kept"});
  EXPECT_EQ(drain(roomy), Texts{"shared"});
  EXPECT_EQ(jobs.stats().dropped, 0U);
}

TEST_F(Caps, ZeroKeepsNothingForALaterConsumer) {
  for (const QueueOptions& options :
       {QueueOptions{.overflow = Overflow::drop_oldest, .max_messages = 0},
        QueueOptions{.ttl = 0s}}) {
    const auto jobs = capped(options);
    jobs.publish("unseen");
    EXPECT_FALSE(jobs.get());
    EXPECT_EQ(take(lost, 1), Texts{"unseen"});

    auto consumer = jobs.consumer();
    jobs.publish("untaken");
    EXPECT_EQ(take(lost, 1), Texts{"untaken"});

    // A stalled host may let some go by.
    Delivery taken;
    std::size_t published = 0;
    ASSERT_TRUE(eventually([&] {
      published += jobs.publish("once");
      return static_cast<bool>(taken = consumer.try_receive());
    }));
    taken.release();
    EXPECT_FALSE(consumer.try_receive());
    EXPECT_EQ(take(lost, published), Texts(published, "once"));
  }
  const auto closed = mq.queue("closed", {.overflow = Overflow::reject, .max_messages = 0});
  const auto consumer = closed.consumer();
  EXPECT_ERROR(closed.publish("x"), Errc::full, "max_messages of 0");
}

}  // namespace
}  // namespace warren::test
