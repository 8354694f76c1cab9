// What a full queue does.

#include "api/processes_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

using Full = ProcessesTest;

TEST_F(Full, PublishWaitsThenNamesTheQueueItsConsumersAndTheSetting) {
  const auto jobs = mq.queue("jobs", {.max_bytes = 64 * kib});
  const auto stalled = daemon.connect({.name = "resizer"}).queue("jobs").consumer();
  const auto body = noise(100);
  const auto count = fill(jobs, body);
  const auto start = std::chrono::steady_clock::now();
  EXPECT_ERROR(jobs.publish(body, {.timeout = 30ms}), Errc::full, "jobs", "resizer", "max_bytes");
  EXPECT_GE(std::chrono::steady_clock::now() - start, 30ms);
  EXPECT_EQ(jobs.publisher().try_publish(body, {.timeout = forever}), Errc::full);
  EXPECT_TRUE(drain(jobs) == Texts(count, body));
  EXPECT_EQ(jobs.publish(body), 1U);
  EXPECT_EQ(jobs.stats().dropped, 0U);
}

TEST_F(Full, AQueueHoldsAboutMaxBytes) {
  for (const std::size_t size : {std::size_t{200}, 3 * kib, 100 * kib}) {
    const auto queue = mq.private_queue({.max_bytes = 4 * mib});
    const auto body = noise(size);
    const auto first = fill(queue, body);
    EXPECT_GE(first * size, 2 * mib) << size;
    EXPECT_LE(first * size, 5 * mib) << size;
    EXPECT_EQ(queue.purge(), first);
    EXPECT_GE(fill(queue, body) * size, 2 * mib) << size;
  }
}

TEST_F(Full, ABlockedPublisherGoesOnWhenThereIsRoom) {
  for (const auto& options : {QueueOptions{.max_bytes = 4 * kib}, {.max_messages = 3}}) {
    const auto jobs = mq.queue("jobs", options);
    auto producer = spawn([](const Client& own, const Channel& parent) {
      const auto queue = own.queue("jobs");
      parent.send(std::to_string(fill(queue, "early")));
      parent.send();
      publish_all(queue, numbers(1, 500));
    });
    const auto early = std::stoul(producer.receive());
    await_sleep(producer);
    auto consumer = jobs.consumer();
    EXPECT_EQ(take(consumer, early), Texts(early, "early"));
    EXPECT_EQ(take(consumer, 500), numbers(1, 500));
    producer.join();
    jobs.remove();
  }
}

TEST_F(Full, RejectRefusesWithoutWaiting) {
  const auto jobs = mq.queue("jobs", {.overflow = Overflow::reject, .max_messages = 2});
  publish_all(jobs, numbers(1, 2));
  EXPECT_ERROR(jobs.publish("3", {.timeout = forever}), Errc::full, "jobs", "max_messages");
  EXPECT_EQ(drain(jobs), numbers(1, 2));
}

TEST_F(Full, MaxMessagesCountsOnlyTheUnclaimed) {
  const auto jobs = mq.queue("jobs", {.max_messages = 3});
  EXPECT_EQ(fill(jobs, "x"), 3U);
  auto consumer = jobs.consumer();
  auto held = next(consumer);
  elsewhere([](const Client& own) { EXPECT_EQ(fill(own.queue("jobs"), "x"), 1U); });
  held.release();
  EXPECT_EQ(fill(jobs, "x"), 0U);
  EXPECT_EQ(drain(consumer).size(), 4U);
}

TEST_F(Full, DropOldestWithOneMessageKeepsTheNewest) {
  const auto price = mq.queue("price", {.overflow = Overflow::drop_oldest, .max_messages = 1});
  auto consumer = price.consumer();
  price.publish("held");
  const auto held = next(consumer);
  elsewhere([](const Client& own) { publish_all(own.queue("price"), numbers(1, 10'000)); });
  EXPECT_EQ(drain(consumer), Texts{"10000"});
  EXPECT_EQ(held.text(), "held");
  EXPECT_EQ(price.stats().dropped, 9999U);
}

TEST_F(Full, DropOldestKeepsTheNewestThatFitAndCountsTheRest) {
  constexpr int count = 50'000;
  const auto log = mq.queue("log", {.overflow = Overflow::drop_oldest, .max_bytes = 64 * kib});
  publish_all(log, numbers(1, count));
  const auto dropped = static_cast<int>(log.stats().dropped);
  EXPECT_GT(dropped, 0);
  EXPECT_LT(dropped, count - 500);
  EXPECT_EQ(drain(log), numbers(dropped + 1, count));
}

TEST_F(Full, DropOldestNeverDropsWhatIsHeld) {
  const auto log = mq.queue("log", {.overflow = Overflow::drop_oldest, .max_bytes = mib});
  const auto body = noise(mib);
  log.publish(body);
  auto consumer = log.consumer();
  const auto held = next(consumer);
  EXPECT_ERROR(log.publish(body, {.timeout = 0s}), Errc::full, "log");
  EXPECT_TRUE(held.text() == body);
}

TEST_F(Full, PreallocateCommitsMaxBytesAtOnce) {
  EXPECT_GE(mq.queue("eager", {.max_bytes = 8 * mib, .preallocate = true}).stats().bytes, 8 * mib);
  EXPECT_LT(mq.queue("lazy", {.max_bytes = 8 * mib}).stats().bytes, mib);
}

/// Three queues on a fanout, of which the middle one is never consumed and holds two messages.
class OneStalledOfThree : public ProcessesTest {
 public:
  Queue stall(Overflow overflow) {
    first.bind(news);
    auto stalled = mq.queue("stalled", {.overflow = overflow, .max_messages = 2}).bind(news);
    last = mq.queue("last").bind(news);
    EXPECT_EQ(news.publish("1") + news.publish("2"), 6U);
    return stalled;
  }

  void expect_the_others_got(const Texts& expected) const {
    elsewhere([&](const Client& own) {
      EXPECT_EQ(drain(own.queue("first")), expected);
      EXPECT_EQ(drain(own.queue("last")), expected);
    });
  }

  Fanout news = mq.fanout("news");
  Queue first = mq.queue("first");
  Queue last = first;
};

TEST_F(OneStalledOfThree, BlockHoldsThePublishBackFromAllAndNothingElse) {
  const auto stalled = stall(Overflow::block);
  EXPECT_ERROR(news.publish("refused", {.timeout = 10ms}), Errc::full, "stalled");
  auto producer = spawn([](const Client& own, const Channel& parent) {
    const auto fanout = own.fanout("news");
    parent.send();
    EXPECT_EQ(fanout.publish("4"), 3U);
  });
  await_sleep(producer);
  first.publish("3");
  last.publish("3");
  EXPECT_EQ(stalled.purge(), 2U);
  producer.join();
  expect_the_others_got(numbers(1, 4));
  EXPECT_EQ(drain(stalled), Texts{"4"});
}

TEST_F(OneStalledOfThree, RejectRefusesThePublishForAll) {
  stall(Overflow::reject);
  EXPECT_ERROR(news.publish("refused"), Errc::full, "stalled");
  expect_the_others_got(numbers(1, 2));
}

TEST_F(OneStalledOfThree, DropOldestLosesOnlyItsOwnAndCountsThem) {
  const auto stalled = stall(Overflow::drop_oldest);
  EXPECT_EQ(news.publish("3"), 3U);
  expect_the_others_got(numbers(1, 3));
  EXPECT_EQ(stalled.stats().dropped, 1U);
  EXPECT_EQ(drain(stalled), numbers(2, 3));
}

TEST_F(OneStalledOfThree, SkipFullMakesItMissTheMessageAndCountIt) {
  const auto stalled = stall(Overflow::block);
  EXPECT_EQ(news.publish("3", {.timeout = forever, .skip_full = true}), 2U);
  EXPECT_EQ(stalled.publish("x", {.timeout = forever, .skip_full = true}), 0U);
  expect_the_others_got(numbers(1, 3));
  EXPECT_EQ(stalled.stats().dropped, 2U);
  EXPECT_EQ(drain(stalled), numbers(1, 2));
}

TEST_F(Full, ARefusedFanOutPushesNothingOutOfALossyQueue) {
  const auto news = mq.fanout("news");
  const QueueOptions lossy{.overflow = Overflow::drop_oldest, .max_messages = 1};
  const auto before = news.subscribe(lossy);
  const auto strict = news.subscribe({.overflow = Overflow::reject, .max_messages = 1});
  const auto after = news.subscribe(lossy);
  news.publish("kept");
  EXPECT_ERROR(news.publish("refused"), Errc::full, strict.name());
  EXPECT_EQ(drain(before), Texts{"kept"});
  EXPECT_EQ(drain(after), Texts{"kept"});
}

TEST_F(Full, AMessageTooLargeForOneQueueReachesNone) {
  const auto news = mq.fanout("news");
  const auto roomy = news.subscribe();
  const auto small = news.subscribe({.max_bytes = 4 * kib});
  EXPECT_ERROR(news.publish(noise(5 * kib)), Errc::too_large, small.name(), "max_bytes");
  EXPECT_EQ(roomy.stats().published, 0U);
}

}  // namespace
}  // namespace warren::test
