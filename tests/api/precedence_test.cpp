// Exclusive and single active consumers, and `get`, which is neither.

#include <mutex>

#include "api/processes_test.hpp"

namespace warren::test {
namespace {

using Precedence = ProcessesTest;

TEST_F(Precedence, AnExclusiveConsumerIsAloneUntilItCloses) {
  const auto jobs = mq.queue("jobs", {.auto_delete = true});
  auto other = mq.queue("other").consumer();
  EXPECT_ERROR(mq.queue("other").consumer({.exclusive = true}), Errc::denied, "other", "consumer");
  other = {};
  other = mq.queue("other").consumer({.exclusive = true});

  auto alone = jobs.consumer({.exclusive = true});
  EXPECT_ERROR(jobs.consumer(), Errc::denied, "jobs", "exclusive");
  EXPECT_ERROR(jobs.consumer({.exclusive = true}), Errc::denied, "jobs");
  EXPECT_ERROR(jobs.consume({.concurrency = 2}, [](Delivery&) {}), Errc::denied, "jobs");
  publish_all(jobs, numbers(1, 2));
  jobs.get().ack();
  EXPECT_EQ(jobs.stats().consumers, 1U);
  EXPECT_EQ(drain(alone), Texts{"2"});
  alone = {};
  EXPECT_ERROR(jobs.stats(), Errc::not_found);
}

TEST_F(Precedence, ADeadExclusiveConsumerMakesWay) {
  const auto jobs = mq.queue("jobs");
  auto owner = spawn([](const Client& own, const Channel& parent) {
    own.queue("jobs").consume({.concurrency = 3, .exclusive = true}, [](Delivery&) {});
    parent.send();
    hang();
  });
  owner.receive();
  EXPECT_ERROR(jobs.consumer(), Errc::denied);
  owner.kill();
  EXPECT_TRUE(eventually([&] { return !fails_with([&] { jobs.consumer(); }, Errc::denied); }));
}

TEST_F(Precedence, OnlyTheOldestIsActiveEvenWhenItIsFull) {
  const auto jobs = mq.queue("jobs", {.single_active = true});
  auto first = jobs.consumer({.dispatch = Dispatch::round_robin, .prefetch = 2});
  auto second = jobs.consumer({.dispatch = Dispatch::round_robin});
  auto third = jobs.consumer();
  EXPECT_ERROR(jobs.consumer({.exclusive = true}), Errc::denied, "single_active");
  publish_all(jobs, numbers(1, 5));
  EXPECT_FALSE(second.try_receive());
  const auto one = next(first);
  const auto two = next(first);
  EXPECT_EQ(two.text(), "2");
  EXPECT_FALSE(readable(second.fd()) && second.try_receive());
  jobs.get().ack();
  first = {};
  EXPECT_FALSE(third.try_receive());
  EXPECT_TRUE(readable(second.fd(), patience));
  EXPECT_EQ(drain(second), numbers(4, 5));
}

TEST_F(Precedence, ASleepingStandbyTakesOverFromTheDead) {
  const auto jobs = mq.queue("jobs", {.single_active = true});
  const auto start = [&](std::size_t concurrency) {
    return spawn([=](const Client& own, const Channel& parent) {
      std::mutex sending;
      own.queue("jobs").consume({.concurrency = concurrency, .wait = Wait::sleep},
                                [&](Delivery& d) {
                                  const std::lock_guard lock(sending);
                                  parent.send(d.text());
                                  if (d.text() == "fatal" && !d.redelivered()) {
                                    hang();
                                  }
                                });
      parent.send();
      own.run();
    });
  };
  auto active = start(1);
  await_sleep(active);
  auto standby = start(3);
  await_sleep(standby);
  // By now the standby has slept longest, and must not use up the wake-ups.
  for (const char* text : {"1", "2", "3", "fatal"}) {
    jobs.publish(text);
    EXPECT_EQ(active.receive(), text);
    ASSERT_TRUE(eventually([&] { return active.asleep(); }));
  }
  EXPECT_FALSE(standby.readable());
  active.kill();
  EXPECT_EQ(standby.receive(), "fatal");
  for (const std::string& text : numbers(4, 9)) {
    jobs.publish(text);
    EXPECT_EQ(standby.receive(), text);
  }
}

TEST_F(Precedence, ALaterDeclarationLeavesTheOldestActive) {
  const auto jobs = mq.queue("jobs");
  auto first = jobs.consumer();
  auto second = jobs.consumer();
  publish_all(jobs, numbers(1, 3));
  EXPECT_EQ(take(second, 1), Texts{"1"});
  mq.queue("jobs", {.single_active = true});
  EXPECT_FALSE(second.try_receive());
  EXPECT_EQ(drain(first), numbers(2, 3));
}

TEST_F(Precedence, GetIsNoConsumer) {
  const auto jobs = mq.queue("jobs", {.auto_delete = true});
  EXPECT_FALSE(jobs.get());
  publish_all(jobs, numbers(1, 2));
  EXPECT_FALSE(mq.queue("jobs").get().redelivered());
  auto again = jobs.get(Ack::on_receive);
  EXPECT_EQ(again.text(), "1");
  again = {};
  EXPECT_EQ(jobs.stats().consumers, 0U);
  EXPECT_EQ(jobs.stats().ready, 1U);
  jobs.remove();
  EXPECT_ERROR(jobs.get(), Errc::not_found, "jobs");
}

}  // namespace
}  // namespace warren::test
