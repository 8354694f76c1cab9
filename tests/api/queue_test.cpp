// The simple and work-queue patterns, and the order of a queue.

#include <algorithm>
#include <array>
#include <list>
#include <random>

#include "api/processes_test.hpp"

namespace warren::test {
namespace {

using Simple = ProcessesTest;

TEST_F(Simple, MessagesOutliveTheirPublisherAndWaitForAConsumer) {
  elsewhere([](const Client& own) { publish_all(own.queue("hello"), {"hi", "there"}); });
  Texts seen;
  mq.queue("hello").consume([&](Delivery& delivery) {
    seen.emplace_back(delivery.text());
    if (seen.size() == 2) {
      mq.stop();
    }
  });
  mq.run();
  EXPECT_EQ(seen, (Texts{"hi", "there"}));
}

TEST_F(Simple, TheConsumerMayDeclareFirst) {
  auto consumer = spawn([](const Client& own, const Channel& parent) {
    EXPECT_TRUE(own.queue("hello").created());
    own.queue("hello").consume([&](Delivery& delivery) {
      parent.send(delivery.text());
      own.stop();
    });
    parent.send();
    own.run();
  });
  await_sleep(consumer);
  EXPECT_FALSE(mq.queue("hello").created());
  EXPECT_EQ(mq.queue("hello").publish("hi"), 1U);
  EXPECT_EQ(consumer.receive(), "hi");
  consumer.join();
}

TEST_F(Simple, StatsFollowEachMessageInEveryProcess) {
  const auto queue = mq.queue("jobs");
  publish_all(queue, numbers(1, 7));
  auto consumer = queue.consumer();
  take(consumer, 3);
  next(consumer).release();
  const auto first = next(consumer);
  const auto second = next(consumer);
  elsewhere([](const Client& own) {
    for (const auto& stats : {own.queue("jobs").stats(), own.queues("jobs").at(0).stats}) {
      EXPECT_EQ((std::array{stats.ready, stats.held, stats.consumers, stats.published, stats.acked,
                            stats.requeued, stats.dropped}),
                (std::array<std::uint64_t, 7>{2, 2, 1, 7, 3, 1, 0}));
      EXPECT_GT(stats.bytes, 0U);
    }
  });
}

class WorkQueue : public ProcessesTest {
 public:
  /// A worker that starts when told to, and must get exactly `share`.
  Child worker(const ConsumeOptions& options, const Texts& share) const {
    return spawn([&](const Client& own, const Channel& parent) {
      auto consumer = own.queue("jobs").consumer(options);
      parent.send();
      parent.receive();
      EXPECT_EQ(take(consumer, share.size()), share);
      EXPECT_FALSE(consumer.try_receive());
      parent.send();
      hang();
    });
  }

  /// A worker that claims `count` messages and never settles them.
  Child holder(const ConsumeOptions& options, std::size_t count) const {
    return spawn([&](const Client& own, const Channel& parent) {
      auto consumer = own.queue("jobs").consumer(options);
      std::vector<Delivery> held(count);
      std::ranges::generate(held, [&] { return next(consumer); });
      parent.send();
      hang();
    });
  }

  const ConsumeOptions in_turn{.dispatch = Dispatch::round_robin};
  Queue jobs = mq.queue("jobs");
};

TEST_F(WorkQueue, EachMessageGoesToExactlyOneWorker) {
  constexpr int count = 30'000;
  const auto done = mq.queue("done");
  std::list<Child> workers;
  for (int i = 0; i < 3; ++i) {
    workers.emplace_back([&](const Channel& parent) {
      const auto own = daemon.connect();
      own.queue("jobs").consume([out = own.queue("done")](Delivery& job) {
        EXPECT_FALSE(job.redelivered());
        out.publish(job.bytes());
      });
      parent.send();
      own.run();
    });
    workers.back().receive();
  }
  auto expected = numbers(1, count);
  publish_all(jobs, expected);
  ASSERT_TRUE(eventually([&] { return jobs.stats().acked == count; }));
  auto seen = drain(done);
  std::ranges::sort(seen);
  std::ranges::sort(expected);
  EXPECT_EQ(seen, expected);
}

TEST_F(WorkQueue, RoundRobinAlternatesWhateverTheSpeeds) {
  auto slow = worker(in_turn, numbers(1, 9, 2));
  slow.receive();
  auto quick = worker(in_turn, numbers(2, 10, 2));
  quick.receive();
  publish_all(jobs, numbers(1, 10));
  quick.send();
  quick.receive();
  EXPECT_EQ(jobs.stats().ready, 5U);
  slow.send();
  slow.receive();
  EXPECT_EQ(jobs.stats().acked, 10U);
}

TEST_F(WorkQueue, RoundRobinDealsOldestConsumerFirst) {
  std::array consumers{jobs.consumer(in_turn), jobs.consumer(in_turn), jobs.consumer(in_turn)};
  elsewhere([](const Client& own) { publish_all(own.queue("jobs"), numbers(1, 9)); });
  EXPECT_EQ(drain(consumers[2]), numbers(3, 9, 3));
  EXPECT_EQ(drain(consumers[0]), numbers(1, 9, 3));
  EXPECT_EQ(drain(consumers[1]), numbers(2, 9, 3));
}

TEST_F(WorkQueue, RoundRobinRotatesOverShortLivedPublishers) {
  std::array consumers{jobs.consumer(in_turn), jobs.consumer(in_turn)};
  for (const auto& job : numbers(1, 6)) {
    elsewhere([&](const Client& own) { own.queue("jobs").publish(job); });
  }
  EXPECT_EQ(drain(consumers[1]), numbers(2, 6, 2));
  EXPECT_EQ(drain(consumers[0]), numbers(1, 6, 2));
}

TEST_F(WorkQueue, RoundRobinDealsAgainTheShareOfOneThatLeaves) {
  auto staying = jobs.consumer(in_turn);
  auto leaving = worker(in_turn, {});
  leaving.receive();
  publish_all(jobs, numbers(1, 10));
  EXPECT_EQ(drain(staying), numbers(1, 9, 2));
  leaving.kill();
  EXPECT_EQ(take(staying, 5), numbers(2, 10, 2));
}

TEST_F(WorkQueue, AStalledRoundRobinConsumerReservesOnlyAWindow) {
  auto stalled = jobs.consumer(in_turn);
  auto working = jobs.consumer(in_turn);
  publish_all(jobs, numbers(1, 5000));
  const auto taken = drain(working).size();
  EXPECT_GE(taken, 5000U - 256U);
  EXPECT_EQ(drain(stalled).size(), 5000U - taken);
}

TEST_F(WorkQueue, FairDispatchGivesTheQuickerWorkerMore) {
  jobs.publish("1");
  auto slow = holder({}, 1);
  slow.receive();
  auto quick = worker({}, numbers(2, 10));
  quick.receive();
  publish_all(jobs, numbers(2, 10));
  quick.send();
  quick.receive();
  EXPECT_EQ(jobs.stats().held, 1U);
}

TEST_F(WorkQueue, PrefetchCapsWhatAConsumerHolds) {
  publish_all(jobs, numbers(1, 10));
  auto consumer = jobs.consumer({.prefetch = 2});
  auto first = next(consumer);
  auto second = next(consumer);
  EXPECT_FALSE(consumer.try_receive());
  EXPECT_FALSE(consumer.receive(std::chrono::milliseconds(5)));
  second.ack();
  std::array<Delivery, 8> batch;
  ASSERT_EQ(consumer.try_receive(batch), 1U);
  EXPECT_EQ(batch[0].text(), "3");
  elsewhere([](const Client& own) { EXPECT_EQ(drain(own.queue("jobs")), numbers(4, 10)); });
}

TEST_F(WorkQueue, NothingCapsAConsumerByDefaultAndNothingIsClaimedAhead) {
  publish_all(jobs, numbers(1, 5001));
  auto greedy = holder({}, 5000);
  greedy.receive();
  EXPECT_EQ(jobs.stats().held, 5000U);
  EXPECT_EQ(drain(jobs), Texts{"5001"});
}

TEST_F(WorkQueue, WhatAKilledWorkerHeldGoesToAnotherMarkedRedelivered) {
  publish_all(jobs, numbers(1, 3));
  auto doomed = holder({}, 2);
  doomed.receive();
  auto survivor = spawn([](const Client& own, const Channel& parent) {
    auto consumer = own.queue("jobs").consumer();
    EXPECT_EQ(drain(consumer), Texts{"3"});
    parent.send();
    for (const auto& expected : numbers(1, 2)) {
      auto job = next(consumer);
      EXPECT_EQ(job.text(), expected);
      EXPECT_TRUE(job.redelivered());
      EXPECT_EQ(job.attempt(), 2U);
      job.ack();
    }
  });
  await_sleep(survivor);
  doomed.kill();
  survivor.join();
}

TEST_F(WorkQueue, WhatAKilledWorkerAckedOnReceiptNeverComesBack) {
  publish_all(jobs, numbers(1, 3));
  auto doomed = holder({.ack = Ack::on_receive}, 2);
  doomed.receive();
  doomed.kill();
  ASSERT_TRUE(eventually([&] { return jobs.stats().consumers + jobs.stats().held == 0; }));
  EXPECT_EQ(drain(jobs), Texts{"3"});
  EXPECT_EQ(jobs.stats().acked, 3U);
}

using Order = ProcessesTest;

// The producers take turns at random, each publishing in its own way, so their lanes differ.
TEST_F(Order, APublishThatHasReturnedComesBeforeAnyLaterOne) {
  constexpr int count = 1500;
  const auto queue = mq.queue("jobs").bind(mq.fanout("all"));
  std::list<Child> producers;
  for (int way = 0; way < 5; ++way) {
    producers.emplace_back([&](const Channel& parent) {
      const auto own = daemon.connect();
      const auto target = own.queue("jobs");
      auto publisher = way == 4 ? own.fanout("all").publisher() : target.publisher();
      for (;; parent.send()) {
        const auto body = parent.receive();
        if (way == 0) {
          target.publish(body);
        } else if (way == 1) {
          lend(publisher, body);
        } else {
          publisher.publish(body);
        }
      }
    });
  }
  auto racing = spawn([](const Client& own, const Channel&) {
    auto consumer = own.queue("jobs").consumer();
    EXPECT_EQ(take(consumer, count / 2), numbers(1, count / 2));
  });
  std::mt19937 random(1);
  for (const auto& body : numbers(1, count)) {
    const auto& producer = *std::next(producers.begin(), static_cast<int>(random() % 5));
    producer.send(body);
    producer.receive();
  }
  racing.join();
  EXPECT_EQ(drain(queue), numbers((count / 2) + 1, count));
}

TEST_F(Order, RacingProducersEachKeepTheirOrderThroughASmallQueue) {
  constexpr int each = 20'000;
  using Stamp = std::array<int, 2>;
  auto consumer = mq.queue("jobs", {.max_bytes = 256 * kib}).consumer();
  std::array<int, 4> expected{};
  std::list<Child> producers;
  for (int producer = 0; producer < 4; ++producer) {
    producers.emplace_back([&] {
      const auto queue = daemon.connect().queue("jobs");
      auto publisher = queue.publisher();
      for (Stamp stamp{producer, 0}; stamp[1] < each; ++stamp[1]) {
        producer % 2 == 0 ? publisher.publish(bytes_of(stamp)) : queue.publish(bytes_of(stamp));
      }
    });
  }
  for (int i = 0; i < 4 * each; ++i) {
    auto delivery = next(consumer);
    const auto [producer, number] = delivery.as<Stamp>();
    ASSERT_EQ(number, expected.at(producer)++);
    delivery.ack();
  }
  std::ranges::for_each(producers, &Child::join);
  EXPECT_FALSE(consumer.try_receive());
}

}  // namespace
}  // namespace warren::test
