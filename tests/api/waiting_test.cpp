// The ways to wait for a message: blocking, on many queues at once, and under epoll.

#include <sys/resource.h>

#include <csignal>
#include <random>

#include "api/processes_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

class Waits : public ProcessesTest, public ::testing::WithParamInterface<Wait> {};

TEST_P(Waits, CarryAConversation) {
  const auto echo = spawn([](const Client& own, const Channel&) {
    own.queue("ping").consume({.wait = GetParam()}, [pong = own.queue("pong")](Delivery& ping) {
      pong.publish(ping.bytes());
    });
    own.run();
  });
  auto ping = mq.queue("ping").publisher();
  auto pong = daemon.connect({.timeout = patience, .wait = GetParam()}).queue("pong").consumer();
  for (const auto& text : numbers(1, 100)) {
    ping.publish(text);
    ASSERT_EQ(take(pong, 1), Texts{text});
  }
}

TEST_P(Waits, EndEmptyAtTheirTimeout) {
  auto consumer = mq.queue("quiet").consumer({.wait = GetParam()});
  const auto start = std::chrono::steady_clock::now();
  EXPECT_FALSE(consumer.receive(20ms));
  EXPECT_GE(std::chrono::steady_clock::now() - start, 20ms);
  EXPECT_FALSE(consumer.receive(-1s));
  mq.queue("quiet").publish("x");
  EXPECT_TRUE(consumer.receive(0s));
}

TEST_P(Waits, EndWhenASignalHandlerStopsTheClient) {
  static const Client* client = nullptr;
  for (const bool handlers : {false, true}) {
    auto waiter = spawn([&](const Client& own, const Channel& parent) {
      client = &own;
      std::signal(SIGUSR1, [](int) { client->stop(); });
      auto consumer = own.queue("quiet").consumer({.wait = GetParam()});
      own.queue("quiet").consume({.wait = GetParam()}, [](Delivery&) {});
      parent.send();
      handlers ? own.run() : static_cast<void>(consumer.receive());
      EXPECT_TRUE(own.stopped());
    });
    GetParam() == Wait::spin ? static_cast<void>(waiter.receive()) : await_sleep(waiter);
    waiter.signal(SIGUSR1);
    waiter.join();
  }
}

TEST_P(Waits, SleepUnlessTheySpin) {
  auto consumer = mq.queue("quiet").consumer({.wait = GetParam()});
  const auto sleeps = [] {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  // One sleepless wait shows spinning, whatever else may block the thread now and then.
  EXPECT_TRUE(eventually([&] {
    const auto before = sleeps();
    consumer.receive(50ms);
    return (sleeps() == before) == (GetParam() == Wait::spin);
  }));
}

INSTANTIATE_TEST_SUITE_P(All, Waits, ::testing::Values(Wait::adaptive, Wait::spin, Wait::sleep),
                         [](const auto& wait) {
                           return Texts({"adaptive", "spin", "sleep"}).at(wait.index);
                         });

class ManyQueues : public ProcessesTest, public ::testing::WithParamInterface<int> {
 public:
  static std::vector<Queue> declare(const Client& client) {
    std::vector<Queue> queues;
    for (const auto& name : numbers(1, GetParam())) {
      queues.push_back(client.queue(name));
    }
    return queues;
  }

  /// Whenever `waiter` sleeps, publishes to some queue and expects to hear that queue's name.
  void wake_through_random_queues(const Child& waiter) const {
    waiter.receive();
    std::mt19937 random(1);
    for (int round = 0; round < 50; ++round) {
      ASSERT_TRUE(eventually([&] { return waiter.asleep(); }));
      const auto name = std::to_string(1 + (random() % GetParam()));
      mq.queue(name).publish("x");
      ASSERT_EQ(waiter.receive(), name);
    }
  }
};

TEST_P(ManyQueues, ShareOneReceive) {
  wake_through_random_queues(spawn([](const Client& own, const Channel& parent) {
    auto consumer = own.consumer(declare(own));
    for (parent.send();;) {
      auto delivery = next(consumer);
      parent.send(delivery.queue());
      delivery.ack();
    }
  }));
}

TEST_P(ManyQueues, ShareOneRun) {
  wake_through_random_queues(spawn([](const Client& own, const Channel& parent) {
    for (const auto& queue : declare(own)) {
      queue.consume([&](Delivery& delivery) { parent.send(delivery.queue()); });
    }
    parent.send();
    own.run();
  }));
}

TEST_P(ManyQueues, ShareOneDescriptor) {
  wake_through_random_queues(spawn([](const Client& own, const Channel& parent) {
    auto consumer = own.consumer(declare(own));
    for (parent.send(); readable(consumer.fd(), patience);) {
      while (auto delivery = consumer.try_receive()) {
        parent.send(delivery.queue());
        delivery.ack();
      }
    }
  }));
}

TEST_P(ManyQueues, TakeTurnsAndKeepTheirOwnOrder) {
  const auto queues = declare(mq);
  auto consumer = mq.consumer(queues);
  for (const auto& queue : queues) {
    publish_all(queue, numbers(1, 3));
  }
  for (const auto& round : numbers(1, 3)) {
    EXPECT_EQ(take(consumer, queues.size()), Texts(queues.size(), round));
  }
  EXPECT_FALSE(consumer.try_receive());
}

INSTANTIATE_TEST_SUITE_P(Of, ManyQueues, ::testing::Values(3, 1000),
                         ::testing::PrintToStringParamName());

class Descriptors : public ProcessesTest {
 public:
  void publish_elsewhere(const Texts& texts) const {
    elsewhere([&](const Client& own) { publish_all(own.queue("jobs"), texts); });
  }

  Queue jobs = mq.queue("jobs");
};

TEST_F(Descriptors, AConsumersIsReadableForAsLongAsMessagesRemain) {
  auto consumer = jobs.consumer();
  publish_elsewhere({"before the descriptor"});
  const int fd = consumer.fd();
  EXPECT_TRUE(readable(fd));
  EXPECT_EQ(drain(consumer).size(), 1U);
  for (int round = 0; round < 3; ++round) {
    EXPECT_FALSE(readable(fd));
    publish_elsewhere(numbers(1, 3));
    for (int i = 0; i < 3; ++i) {
      EXPECT_TRUE(readable(fd));
      consumer.try_receive().ack();
    }
    EXPECT_FALSE(consumer.try_receive());
  }
  EXPECT_EQ(consumer.fd(), fd);
}

TEST_F(Descriptors, AConsumersRingsForARetryForRoomUnderPrefetchAndForRemoval) {
  auto consumer = jobs.consumer({.prefetch = 1});
  const auto await = [&] {
    Delivery delivery;
    while (!delivery && readable(consumer.fd(), patience)) {
      delivery = consumer.try_receive();
    }
    return delivery;
  };
  publish_elsewhere(numbers(1, 2));
  auto first = await();
  EXPECT_FALSE(consumer.try_receive());
  EXPECT_FALSE(readable(consumer.fd()));
  first.ack();
  await().retry();
  await().ack();
  EXPECT_FALSE(consumer.try_receive());
  jobs.remove();
  EXPECT_ERROR(await(), Errc::not_found, "jobs");
}

TEST_F(Descriptors, AConsumersStillRingsAfterABlockingReceive) {
  auto consumer = jobs.consumer();
  const int fd = consumer.fd();
  EXPECT_FALSE(consumer.receive(5ms));
  publish_elsewhere({"x"});
  EXPECT_TRUE(readable(fd));
}

TEST_F(Descriptors, AClientsIsReadableForAsLongAsPollHasWork) {
  const int fd = mq.fd();
  publish_elsewhere({"before the handler"});
  jobs.consume([](Delivery&) {});
  EXPECT_TRUE(readable(fd));
  EXPECT_EQ(mq.poll(), 1U);
  EXPECT_FALSE(readable(fd));
  publish_elsewhere(numbers(1, 3));
  EXPECT_TRUE(readable(fd));
  EXPECT_EQ(mq.poll(2), 2U);
  EXPECT_TRUE(readable(fd));
  EXPECT_EQ(mq.poll(), 1U);
  EXPECT_FALSE(readable(fd));
}

TEST_F(Descriptors, AClientsRingsForACallsReplyAndForItsDeadline) {
  const int fd = mq.fd();
  std::vector<Errc> outcomes;
  const auto note = [&](Errc code, Delivery&) { outcomes.push_back(code); };
  const auto await = [&](std::size_t count) {
    while (outcomes.size() < count && readable(fd, patience)) {
      mq.poll();
    }
  };
  jobs.call_async("answered", {}, note);
  jobs.call_async("ignored", 20ms, note);
  await(1);
  elsewhere([](const Client& own) { own.queue("jobs").consumer().receive(patience).reply("x"); });
  await(2);
  EXPECT_EQ(outcomes, (std::vector{Errc::timeout, Errc::ok}));
}

TEST_F(Descriptors, RingOnStop) {
  auto consumer = jobs.consumer();
  const int consumers = consumer.fd();
  const int clients = mq.fd();
  mq.stop();
  EXPECT_TRUE(readable(consumers));
  EXPECT_TRUE(readable(clients));
}

}  // namespace
}  // namespace warren::test
