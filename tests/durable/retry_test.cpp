#include <csignal>

#include "durable/host.hpp"
#include "shm/dead_letter.hpp"

namespace warren::test {
namespace {

using Retry = DaemonTest;
using Steady = std::chrono::steady_clock;

/// Retries the next message, and says how long it took to come back.
Steady::duration time_retry(Consumer& consumer, Delivery& message, Timeout delay = {}) {
  const auto start = Steady::now();
  message.retry(delay);
  message = next(consumer);
  return Steady::now() - start;
}

TEST_F(Retry, WaitsForTheBackOffOrTheGivenDelayAndCountsAttempts) {
  const Queue jobs = mq.queue("jobs");
  jobs.publish("1");
  auto consumer = jobs.consumer();
  Delivery message = next(consumer);
  EXPECT_GE(time_retry(consumer, message), 100ms);
  EXPECT_GE(time_retry(consumer, message), 200ms);
  EXPECT_GE(time_retry(consumer, message, 30ms), 30ms);
  EXPECT_EQ(message.attempt(), 4U);
  EXPECT_TRUE(message.redelivered());
  message.retry(0s);
  EXPECT_EQ(consumer.try_receive().attempt(), 5U);
}

TEST_F(Retry, DoublesItsDelayUpToThirtySeconds) {
  mq.queue("jobs");
  shm::Board board(shm::Directory(daemon.dir()), shm::Seat::none);
  const auto ids = shm::Directory::numbers_in(board.directory().queues());
  const shm::Segment queue(board, shm::QueueId(ids.at(0)));
  EXPECT_EQ(shm::back_off(queue, 0), 100ms);
  EXPECT_EQ(shm::back_off(queue, 8), 25'600ms);
  EXPECT_EQ(shm::back_off(queue, 9), 30s);
  EXPECT_EQ(shm::back_off(queue, 10'000), 30s);
  mq.queue("jobs", {.retry_delay = 1h});
  EXPECT_EQ(shm::back_off(queue, 0), 1h);
  EXPECT_EQ(shm::back_off(queue, 5), 1h);
}

TEST_F(Retry, HoldsUpNoLaterMessageHoweverManyWait) {
  constexpr std::size_t waiting = 200'000;
  const Queue jobs = mq.queue("jobs", {.retry_delay = 1h});
  auto publisher = jobs.publisher();
  auto consumer = jobs.consumer();
  for (std::size_t count = 0; count < waiting; ++count) {
    publisher.publish("waits");
    consumer.try_receive().retry();
  }
  publish_all(jobs, {"soon", "at once"});
  next(consumer).retry(20ms);
  Texts taken = take(consumer, 2);
  std::ranges::sort(taken);
  EXPECT_EQ(taken, (Texts{"at once", "soon"}));
  EXPECT_FALSE(consumer.try_receive());
  EXPECT_EQ(jobs.stats().ready, waiting);
  EXPECT_EQ(jobs.peek(1).at(0).standing, Message::Standing::delayed);
  EXPECT_EQ(jobs.purge(), waiting);
}

TEST_F(Retry, ComesToAnotherProcessWithNoDaemonAndItsWorkerGone) {
  const Queue jobs = mq.queue("jobs");
  auto consumer = jobs.consumer();
  const int fd = consumer.fd();
  jobs.publish("1");
  Child([&] { daemon.connect().queue("jobs").consumer().try_receive().retry(50ms); }).join();
  daemon.kill();
  Delivery message;
  while (!(message = consumer.try_receive())) {
    ASSERT_TRUE(readable(fd, patience));
  }
  EXPECT_EQ(message.attempt(), 2U);
}

TEST_F(Retry, EndsAfterTwentyAttemptsWithTheLastExceptionAsTheReason) {
  const Client quiet = daemon.connect({.on_error = [](const Error&) {}});
  const Queue jobs = quiet.queue("jobs", {.retry_delay = 0s});
  jobs.publish("bad");
  unsigned calls = 0;
  jobs.consume([&](Delivery& message) {
    EXPECT_EQ(message.attempt(), ++calls);
    throw std::runtime_error("failure " + std::to_string(calls));
  });
  auto dead = mq.queue("jobs.dead").consumer();
  Delivery letter;
  ASSERT_TRUE(eventually([&] {
    quiet.poll();
    return static_cast<bool>(letter = dead.try_receive());
  }));
  EXPECT_EQ(calls, 20U);
  EXPECT_EQ(letter.header("x-last-death-reason"), "delivery_limit");
  EXPECT_EQ(letter.header("x-dead-attempts"), "20");
  EXPECT_NE(letter.header("x-dead-reason")->find("failure 20"), std::string::npos);
}

TEST_F(Retry, SpendsAnAttemptOnADropButNotOnARelease) {
  const Queue jobs = mq.queue("jobs", {.max_attempts = 2});
  jobs.publish("1");
  auto consumer = jobs.consumer();
  for (int count = 0; count < 5; ++count) {
    next(consumer).release();
  }
  EXPECT_EQ(next(consumer).attempt(), 1U);
  EXPECT_EQ(next(consumer).attempt(), 2U);
  EXPECT_FALSE(consumer.try_receive());
  auto dead = mq.queue("jobs.dead").consumer();
  EXPECT_EQ(next(dead).header("x-dead-attempts"), "2");
}

TEST_F(Retry, GoesOnForEverWithNoLimitAndInAPrivateQueue) {
  for (const Queue& queue : {mq.queue("jobs", {.max_attempts = 0}), mq.private_queue()}) {
    queue.publish("1");
    auto consumer = queue.consumer();
    for (int count = 0; count < 40'000; ++count) {
      consumer.try_receive().retry(0s);
    }
    EXPECT_GE(next(consumer).attempt(), 10'000U);
    EXPECT_EQ(drain(consumer), Texts{"1"});
  }
}

TEST_F(Retry, RefusesOptionsThatCannotBeRight) {
  const auto refused = [&](const QueueOptions& options, std::string_view word) {
    EXPECT_ERROR(mq.queue("jobs", options), Errc::invalid_argument, word);
  };
  refused({.max_attempts = 10'001}, "max_attempts");
  refused({.retry_delay = forever}, "retry_delay");
  refused({.ttl = Timeout()}, "ttl");
  refused({.expires = 0s}, "expires");
  DeadLetter keyed("graves");
  keyed.key = "k";
  refused({.dead_letter = keyed}, "only an exchange");
  refused({.dead_letter = "jobs"}, "itself");
  EXPECT_ERROR(mq.private_queue({.max_attempts = 3}), Errc::invalid_argument, "dead_letter");

  mq.queue("jobs").publish("1");
  Delivery message = mq.queue("jobs").consumer().try_receive();
  EXPECT_ERROR(message.retry(forever), Errc::invalid_argument, "reject");
  EXPECT_EQ(message.text(), "1") << "it is still held";
}

class Poison : public DaemonTest, public ::testing::WithParamInterface<std::size_t> {};

TEST_P(Poison, ThatKillsEachConsumerIsTheOnlyDeadLetter) {
  const Queue jobs = mq.queue("jobs", durable);
  publish_all(jobs, numbers(1, 30));
  jobs.publish("poison");
  publish_all(jobs, numbers(31, 100));
  const Queue done = mq.queue("done");

  int deaths = 0;
  for (; deaths <= 20; ++deaths) {
    Child worker([&] {
      const Client own = daemon.connect();
      const Queue results = own.queue("done");
      auto consumer = own.queue("jobs").consumer();
      std::vector<Delivery> batch(GetParam());
      while (const std::size_t count = consumer.try_receive(batch)) {
        for (Delivery& message : std::span(batch).first(count)) {
          if (message.text() == "poison") {
            ::raise(SIGKILL);
          }
          results.publish(message.bytes());
          message.ack();
        }
      }
    });
    if (worker.wait() == 0) {
      break;
    }
    ASSERT_TRUE(eventually([&] { return mq.status().clients == 1; }));
  }
  EXPECT_EQ(deaths, 20);
  EXPECT_EQ(drain(done), numbers(1, 100));
  ASSERT_TRUE(eventually([&] { return jobs.stats().dead_lettered == 1; }));
  EXPECT_EQ(bodies_in(mq.existing_queue("jobs.dead")), Texts{"poison"});
  EXPECT_EQ(bodies_in(jobs), Texts());
}

INSTANTIATE_TEST_SUITE_P(InBatchesOf, Poison, ::testing::Values(1, 64),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace warren::test
