#include <unistd.h>

#include <fstream>
#include <thread>

#include "durable/host.hpp"

namespace warren::test {
namespace {

constexpr auto short_ttl = 5ms;

/// Returns once whatever was published with a TTL of `short_ttl` is past it.
void outlast_short_ttl() { std::this_thread::sleep_for(short_ttl + 1ms); }

bool has_expired(const Queue& queue, std::size_t count) {
  return eventually([&] { return queue.stats().expired == count && queue.stats().ready == 0; });
}

using Expiry = DaemonTest;

TEST_F(Expiry, IsCheckedAtDeliveryWithNoDaemonAndTheShorterTtlHolds) {
  const Queue patient = mq.queue("patient", {.ttl = 1h}).bind(mq.fanout("news"));
  const Queue hasty = mq.queue("hasty", {.ttl = short_ttl}).bind(mq.fanout("news"));
  auto news = mq.fanout("news").publisher();
  daemon.kill();
  news.publish("1");
  news.publish("2", {.ttl = short_ttl});
  news.publish("3", {.ttl = forever});
  news.publish("4", {.ttl = 0s});
  outlast_short_ttl();
  EXPECT_EQ(drain(patient), (Texts{"1", "3"}));
  EXPECT_EQ(drain(hasty), Texts());
  EXPECT_EQ(patient.stats().expired, 2U);
  EXPECT_EQ(patient.stats().dropped, 2U);
  EXPECT_EQ(hasty.stats().expired, 4U);
}

TEST_F(Expiry, HoldsForEveryWayToPublishAndToReceive) {
  const Queue jobs = mq.queue("jobs");
  auto publisher = jobs.publisher();
  daemon.suspend();
  const auto publish_round = [&] {
    const PublishOptions options{.ttl = short_ttl};
    const std::array<Bytes, 2> batch{"gone", "gone"};
    publisher.publish("first");
    publisher.publish_batch(batch, options);
    EXPECT_EQ(publisher.try_publish("gone", options), Errc::ok);
    lend(publisher, "gone", options);
    jobs.publish(noise(mib), options);
    publisher.publish("last");
    outlast_short_ttl();
  };
  Texts seen;
  publish_round();
  std::array<Delivery, 16> batch;
  while (const std::size_t count = jobs.consumer().try_receive(batch)) {
    for (Delivery& message : std::span(batch).first(count)) {
      seen.emplace_back(message.text());
      message.ack();
    }
  }
  publish_round();
  jobs.consume({.dispatch = Dispatch::round_robin},
               [&](Delivery& message) { seen.emplace_back(message.text()); });
  mq.poll();
  EXPECT_EQ(seen, (Texts{"first", "last", "first", "last"}));
  EXPECT_EQ(jobs.stats().expired, 10U);
}

TEST_F(Expiry, FreesRoomWithNoConsumer) {
  const Queue jobs = mq.queue("jobs", {.max_bytes = 64 * kib, .ttl = short_ttl});
  publish_all(jobs, Texts(400, noise(kib)));
  EXPECT_TRUE(has_expired(jobs, 400));
  EXPECT_EQ(jobs.stats().dropped, 400U);
  EXPECT_EQ(queue_names(mq), Texts{"jobs"});
}

TEST_F(Expiry, IsTakenUpByTheNextDaemonAndNotPutOffByALaterOne) {
  const Queue jobs = mq.queue("jobs");
  daemon.kill();
  jobs.publish("1", {.ttl = 100ms});
  daemon.start();
  ASSERT_TRUE(has_expired(jobs, 1));
  jobs.publish("far off", {.ttl = 1h});
  drain(jobs);
  jobs.publish("2", {.ttl = short_ttl});
  EXPECT_TRUE(has_expired(jobs, 2));
}

TEST_F(Expiry, SparesAHeldMessageUntilItComesBack) {
  const Queue jobs = mq.queue("jobs");
  auto consumer = jobs.consumer();
  Delivery held;
  auto ttl = short_ttl;
  for (; !(held = consumer.try_receive()); ttl *= 2) {
    jobs.publish("1", {.ttl = ttl});
  }
  const std::size_t before = jobs.stats().published - 1;
  ASSERT_TRUE(has_expired(jobs, before));
  std::this_thread::sleep_for(ttl);
  EXPECT_EQ(held.text(), "1");
  EXPECT_EQ(jobs.stats().expired, before);
  held.release();
  EXPECT_FALSE(consumer.try_receive());
  EXPECT_TRUE(has_expired(jobs, before + 1));
}

TEST_F(Expiry, MakesADeadLetterThatLastsIfTheQueueNamesAPlace) {
  const Queue jobs = mq.queue("jobs", {.ttl = short_ttl, .dead_letter = "late"});
  jobs.publish("1");
  auto consumer = mq.queue("late").consumer();
  const Delivery letter = next(consumer);
  EXPECT_EQ(letter.text(), "1");
  EXPECT_EQ(letter.header("x-last-death-reason"), "expired");
  EXPECT_EQ(letter.header("x-dead-attempts"), "0");
  ASSERT_TRUE(eventually([&] { return jobs.stats().dead_lettered == 1; }));
  EXPECT_EQ(jobs.stats().expired, 1U);
  EXPECT_EQ(jobs.stats().dropped, 0U);
}

/// Each test runs again in a child under libfaketime, with the daemons that it starts.
class SteppedWallClock : public ::testing::Test {
 public:
  void run(const std::function<void()>& test) {
    if (std::string_view(FAKETIME_LIBRARY).empty()) {
      GTEST_SKIP() << "libfaketime does not work under a sanitizer";
    }
    if (std::getenv(variable) != nullptr) {
      test();
      return;
    }
    const ScratchDir scratch;
    Child([&] {
      const std::string file = scratch.path() / "offset";
      for (const auto& [name, value] : {std::pair(variable, file.c_str()),
                                        {"LD_PRELOAD", FAKETIME_LIBRARY},
                                        {"FAKETIME_NO_CACHE", "1"},
                                        {"FAKETIME_DONT_FAKE_MONOTONIC", "1"},
                                        {"NO_FAKE_STAT", "1"}}) {
        ::setenv(name, value, 1);
      }
      write_offset(0h);
      const std::string name = ::testing::UnitTest::GetInstance()->current_test_info()->name();
      const std::string filter = "--gtest_filter=SteppedWallClock." + name;
      ::execl("/proc/self/exe", "warren-durable-tests", filter.c_str(), "--gtest_brief=1", nullptr);
      FAIL() << "cannot run the test again";
    }).join();
  }

  void step_to(std::chrono::minutes offset) {
    const auto before = std::chrono::system_clock::now();
    write_offset(offset);
    const auto step = std::chrono::system_clock::now() - before;
    ASSERT_EQ(std::chrono::round<std::chrono::minutes>(step),
              offset - std::exchange(offset_, offset));
  }

 private:
  static constexpr const char* variable = "FAKETIME_TIMESTAMP_FILE";

  static void write_offset(std::chrono::minutes offset) {
    const std::string file = std::getenv(variable);
    std::ofstream(file + ".new") << std::showpos << offset.count() << "m\n";
    std::filesystem::rename(file + ".new", file);
  }

  std::chrono::minutes offset_{};
};

TEST_F(SteppedWallClock, ChangesNoLiveTtlOrRetryDelay) {
  run([this] {
    Host host;
    const Client mq = host.boot();
    const Queue lasting = mq.queue("lasting", {.durable = true, .ttl = 30min});
    const Queue passing = mq.queue("passing", durable);
    auto consumer = lasting.consumer();
    publish_all(lasting, {"delayed", "kept"});
    next(consumer).retry(10min);
    passing.publish("1", {.ttl = 100ms});

    step_to(-1h);
    EXPECT_TRUE(has_expired(passing, 1));
    step_to(1h);
    host.boot().confirm();
    EXPECT_EQ(drain(consumer), Texts{"kept"});
    EXPECT_EQ(lasting.peek(1).at(0).standing, Message::Standing::delayed);
  });
}

TEST_F(SteppedWallClock, ShowsThatATtlRunsOnWhileTheHostIsDown) {
  run([this] {
    Host host;
    Client mq = host.boot();
    const Queue jobs = mq.queue("jobs", {.durable = true, .ttl = 90min});
    jobs.publish("for half an hour", {.ttl = 30min});
    jobs.publish("for the queue's time");
    mq.confirm();

    host.lose_power();
    step_to(1h);
    mq = host.boot();
    EXPECT_TRUE(eventually([&] { return mq.queue("jobs").stats().dropped == 1; })) << "unasked";
    EXPECT_EQ(mq.queue("jobs").stats().expired, 1U);
    EXPECT_EQ(bodies_in(mq.queue("jobs")), Texts{"for the queue's time"});
    mq.confirm();

    host.lose_power();
    step_to(2h);
    mq = host.boot();
    EXPECT_EQ(drain(mq.queue("jobs")), Texts()) << "a recovery does not start it again";
    EXPECT_TRUE(has_expired(mq.queue("jobs"), 1));
  });
}

}  // namespace
}  // namespace warren::test
