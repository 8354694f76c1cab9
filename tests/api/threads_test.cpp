// Threads share one Client here, since ThreadSanitizer cannot relate two mappings of one file.

#include <algorithm>
#include <atomic>
#include <latch>
#include <mutex>
#include <set>
#include <thread>

#include "api/embedded_test.hpp"

namespace warren::test {
namespace {

/// Runs `body(0)` to `body(count - 1)` at once, and waits for them.
void in_parallel(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back(body, index);
  }
}

class Threads : public EmbeddedTest {
 public:
  Queue jobs = mq.queue("jobs", {.max_bytes = 256 * kib});
};

TEST_F(Threads, ProducersAndConsumersPassEachMessageOnceAndWhole) {
  constexpr std::size_t each = 3000;
  std::vector<std::atomic<int>> seen(3 * each);
  std::atomic<std::size_t> done = 0;
  const auto body = [](std::size_t id) { return noise(id % 50 == 0 ? 20 * kib : id % 300, id); };
  const auto produce = [&](std::size_t way) {
    auto publisher = jobs.publisher();
    for (auto id = way * each; id < (way + 1) * each; ++id) {
      const auto name = std::to_string(id);
      const PublishOptions options{.correlation_id = name};
      if (way == 0) {
        jobs.publish(body(id), options);
      } else if (way == 1) {
        publisher.publish(body(id), options);
      } else {
        lend(publisher, body(id), options);
      }
    }
  };
  const auto consume = [&](Wait wait) {
    auto consumer = jobs.consumer({.wait = wait});
    while (auto delivery = consumer.receive()) {
      const auto id = std::stoul(std::string(delivery.correlation_id()));
      EXPECT_TRUE(delivery.text() == body(id)) << id;
      if (id % 7 == 0 && !delivery.redelivered()) {
        delivery.release();
        continue;
      }
      delivery.ack();
      ++seen.at(id);
      if (++done == seen.size()) {
        mq.stop();
      }
    }
  };
  in_parallel(6, [&](int index) {
    index < 3 ? produce(index) : consume(index == 3 ? Wait::sleep : Wait::adaptive);
  });
  EXPECT_TRUE(std::ranges::all_of(seen, [](const auto& times) { return times == 1; }));
}

TEST_F(Threads, MorePublishersThanLanesAllGetThrough) {
  constexpr int count = 100;
  const auto roomy = mq.queue("roomy");
  std::latch together(count);
  in_parallel(count, [&](int index) {
    auto publisher = roomy.publisher();
    publisher.prepare();
    together.arrive_and_wait();
    for (const auto& text : numbers(index * 50, (index * 50) + 49)) {
      publisher.publish(text);
    }
  });
  const auto texts = drain(roomy);
  EXPECT_EQ(texts.size(), 5000U);
  EXPECT_EQ(std::set(texts.begin(), texts.end()).size(), 5000U);
}

TEST_F(Threads, ShareAnExchangeWhileOthersDeclareAndBind) {
  const auto logs = mq.topic("logs");
  const auto all = logs.subscribe("#");
  in_parallel(4, [&](int index) {
    for (const auto& round : numbers(1, 50)) {
      const auto key = std::to_string(index) + "." + round;
      const auto own = logs.subscribe(key);
      EXPECT_EQ(logs.publish(key, key), 2U);
      EXPECT_EQ(drain(own), Texts{key});
      mq.queue("shared " + round).publish(key);
    }
  });
  EXPECT_EQ(drain(all).size(), 200U);
  EXPECT_EQ(drain(mq.queue("shared 50")).size(), 4U);
}

TEST_F(Threads, ADeliverySettledOnAnotherThreadMakesRoomUnderPrefetch) {
  publish_all(jobs, numbers(1, 200));
  auto consumer = jobs.consumer({.prefetch = 1});
  std::jthread settler;
  for (const auto& expected : numbers(1, 200)) {
    settler = std::jthread([expected, delivery = next(consumer)]() mutable {
      EXPECT_EQ(delivery.text(), expected);
      delivery.ack();
    });
  }
  settler.join();
  EXPECT_EQ(jobs.stats().acked, 200U);
}

TEST_F(Threads, ConcurrencyRunsThatManyHandlersAtOnce) {
  constexpr int count = 1000;
  std::latch together(4);
  std::mutex mutex;
  std::set<std::thread::id> threads;
  std::atomic<int> started = 0;
  jobs.consume({.concurrency = 4}, [&](Delivery&) {
    const int number = ++started;
    if (number <= 4) {
      together.arrive_and_wait();
    }
    const std::scoped_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
    if (number == count) {
      mq.stop();
    }
  });
  publish_all(jobs, numbers(1, count));
  mq.run();
  EXPECT_EQ(jobs.stats().acked, count) << "run returns only once the handlers have";
  const std::scoped_lock lock(mutex);
  EXPECT_EQ(threads.size(), 4U);
}

TEST_F(Threads, CallsFromManyThreadsGetTheirOwnReplies) {
  jobs.serve({.concurrency = 2}, [](Delivery& request) { return request.bytes(); });
  const std::jthread server([&] { mq.run(); });
  in_parallel(4, [&](int index) {
    for (const auto& text : numbers(index * 1000, (index * 1000) + 200)) {
      EXPECT_EQ(jobs.call(text), text);
    }
  });
  mq.stop();
}

TEST_F(Threads, ARunningClientTakesNewHandlersCallsAndCancellations) {
  const std::jthread runner([&] { mq.run(); });
  for (const std::size_t concurrency : {1, 3}) {
    std::atomic<bool> answered = false;
    const auto subscription = jobs.serve({.concurrency = concurrency}, [](auto&) { return "hi"; });
    jobs.call_async("x", {}, [&](Errc code, Delivery&) { answered = code == Errc::ok; });
    EXPECT_TRUE(eventually([&] { return answered.load(); }));
    subscription.cancel();
    jobs.publish("after");
    EXPECT_TRUE(eventually([&] { return jobs.stats().consumers == 0; }));
    EXPECT_EQ(drain(jobs), Texts{"after"});
  }
  mq.stop();
}

TEST_F(Threads, StopEndsEveryWait) {
  std::latch waiting(5);
  in_parallel(5, [&](int index) {
    auto consumer = jobs.consumer();
    waiting.arrive_and_wait();
    if (index == 0) {
      mq.stop();
    } else if (index == 1) {
      mq.run();
    } else {
      EXPECT_FALSE(consumer.receive());
    }
    EXPECT_TRUE(mq.stopped());
  });
}

TEST_F(Threads, NothingPublishedAfterStopIsReceived) {
  for (const auto wait : {Wait::spin, Wait::sleep}) {
    const auto client = broker.connect({.timeout = patience, .wait = wait});
    const auto queue = client.private_queue();
    auto consumer = queue.consumer();
    const std::jthread receiver([&] {
      next(consumer).ack();
      EXPECT_FALSE(consumer.receive());
    });
    queue.publish("before");
    EXPECT_TRUE(eventually([&] { return queue.stats().acked == 1; }));
    client.stop();
    queue.publish("after");
  }
}

TEST_F(Threads, ALossyQueueAccountsForEveryMessage) {
  const auto lossy = mq.queue("lossy", {.overflow = Overflow::drop_oldest, .max_bytes = 16 * kib});
  std::size_t received = 0;
  in_parallel(2, [&](int index) {
    if (index == 0) {
      return publish_all(lossy, numbers(1, 20'000));
    }
    auto consumer = lossy.consumer();
    for (int last = 0; last < 20'000; ++received) {
      const int number = std::stoi(take(consumer, 1)[0]);
      ASSERT_GT(number, std::exchange(last, number));
    }
  });
  EXPECT_EQ(received + lossy.stats().dropped, 20'000U);
}

TEST_F(Threads, ConfirmWhileOthersDeclareRejectAndRemove) {
  in_parallel(4, [&](int index) {
    for (const auto& round : numbers(1, 10)) {
      const auto name = std::to_string(index) + "." + round;
      const auto queue = mq.queue(name, {.durable = true});
      publish_all(queue, {"bad", "good"});
      mq.confirm();
      auto consumer = queue.consumer();
      next(consumer).reject();
      EXPECT_EQ(drain(consumer), Texts{"good"});
      auto dead = mq.queue(name + ".dead").consumer();
      EXPECT_EQ(take(dead, 1), Texts{"bad"});
      queue.remove();
    }
  });
  mq.confirm();
}

}  // namespace
}  // namespace warren::test
