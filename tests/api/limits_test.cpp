// Each limit holds to the last one, refuses the next by name, and leaves the client usable.

#include "api/limits_test.hpp"

#include <sys/resource.h>

namespace warren::test {
namespace {

// Runs before the fixture starts the daemon, which inherits the limit.
rlim_t allow_every_descriptor() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

TEST_F(Limits, NamesAndKeysTake255Bytes) {
  const std::string longest(255, 'a');
  const auto logs = mq.topic(longest);
  const auto queue = mq.queue(longest).bind(logs, longest);
  logs.publish(longest, "x", {longest, longest, longest, {{longest, longest}}});
  auto consumer = queue.consumer();
  const auto delivery = next(consumer);
  for (const auto name :
       {delivery.queue(), delivery.exchange(), delivery.key(), delivery.correlation_id(),
        delivery.reply_to(), delivery.content_type(), delivery.header(longest).value_or("")}) {
    EXPECT_EQ(name, longest);
  }

  const auto over = longest + "a";
  const std::vector<std::function<void()>> uses{
      [&] { mq.queue(over); },
      [&] { mq.existing_queue(over); },
      [&] { mq.direct(over); },
      [&] { mq.exchange(over); },
      [&] { queue.bind(logs, over); },
      [&] { queue.unbind(logs, over); },
      [&] { logs.subscribe({"fine", over}); },
      [&] { logs.route(over); },
      [&] { logs.publisher(over); },
      [&] { logs.publish(over, "x"); },
      [&] { mq.exchange("").publish(over, "x"); },
      [&] { jobs.publish("x", {.correlation_id = over}); },
      [&] { jobs.publish("x", {.reply_to = over}); },
      [&] { jobs.publish("x", {.content_type = over}); },
      [&] { jobs.publish("x", {.headers = {{over, "value"}}}); }};
  for (std::size_t i = 0; i < uses.size(); ++i) {
    EXPECT_ERROR(uses[i](), Errc::invalid_argument, "256", "255") << "use " << i;
  }
  EXPECT_EQ(logs.publisher().try_publish(over, "x"), Errc::invalid_argument);
  EXPECT_TRUE(eventually([&] { return queue_names(mq) == Texts{longest, "jobs"}; }));
}

TEST_F(Limits, AQueueNeedsANameThatIsNotTheBrokers) {
  EXPECT_ERROR(mq.queue(""), Errc::invalid_argument, "name");
  EXPECT_ERROR(mq.queue("warren.private.99"), Errc::not_found, "warren.private.99");
}

TEST_F(Limits, MaxBytesRunsFrom4KiBTo64GiB) {
  constexpr std::size_t most = 64 * kib * mib;
  for (const auto max_bytes : {4 * kib, most}) {
    const auto queue = mq.private_queue({.max_bytes = max_bytes});
    queue.publish("x");
    EXPECT_EQ(drain(queue), Texts{"x"});
  }
  for (const auto max_bytes : {std::size_t{0}, (4 * kib) - 1, most + 1}) {
    EXPECT_ERROR(mq.queue("new", {.max_bytes = max_bytes}), Errc::invalid_argument, "max_bytes");
  }
}

TEST_F(Limits, OptionsThatCanNeverWorkAreRefused) {
  EXPECT_ERROR(mq.queue("new", {.max_priority = 256}), Errc::invalid_argument, "max_priority");
  EXPECT_ERROR(mq.private_queue({.exclusive = false}), Errc::invalid_argument, "exclusive");
  EXPECT_ERROR(jobs.consume({.concurrency = 0}, [](Delivery&) {}), Errc::invalid_argument,
               "concurrency");
  EXPECT_ERROR(jobs.consume({.concurrency = 1025}, [](Delivery&) {}), Errc::invalid_argument,
               "concurrency", "1024");
  EXPECT_ERROR(jobs.consumer({.concurrency = 2}), Errc::invalid_argument, "concurrency");
  EXPECT_ERROR(mq.consumer({}), Errc::invalid_argument, "queue");
  EXPECT_ERROR(daemon.connect().consumer({jobs}), Errc::invalid_argument, "jobs", "client");
  EXPECT_EQ(queue_names(mq), Texts{"jobs"});
}

TEST_F(Limits, ADirectoryPathTakes99Bytes) {
  auto path = (daemon.scratch() / "d").native();
  path.resize(99, 'd');
  const Child longest([&] { exec_warrend({"--dir", path}); });
  EXPECT_EQ(connect({.dir = path, .timeout = patience}).status().dir, path);
  path += 'd';
  EXPECT_ERROR(connect({.dir = path}), Errc::invalid_argument, path, "99");
  EXPECT_EQ(Child([&] { exec_warrend({"--dir", path}); }).wait(), 2);
}

TEST_F(Limits, AQueueTakes1024Consumers) {
  std::vector<Consumer> consumers(1024);
  for (auto& consumer : consumers) {
    consumer = jobs.consumer({.dispatch = Dispatch::round_robin});
  }
  EXPECT_ERROR(jobs.consumer(), Errc::limit, "jobs", "1024");
  publish_all(jobs, numbers(0, 1023));
  for (std::size_t i = consumers.size(); i-- > 0;) {
    ASSERT_EQ(drain(consumers[i]), Texts{std::to_string(i)});
  }
}

TEST_F(Limits, AClientTakes4095Consumers) {
  std::vector<Consumer> consumers;
  for (const auto& name : numbers(1, 9)) {
    const auto queue = mq.queue(name);
    for (int i = 0; i < 4095 / 9; ++i) {
      consumers.push_back(queue.consumer());
    }
  }
  EXPECT_ERROR(jobs.consumer(), Errc::limit, "4095");
  mq.queue("9").publish("x");
  EXPECT_EQ(drain(consumers.back()), Texts{"x"});
}

TEST_F(Limits, ABrokerTakes65535Exchanges) {
  for (const auto& name : numbers(1, 65'535)) {
    mq.direct(name);
  }
  EXPECT_ERROR(mq.direct("one more"), Errc::limit, "65535");
  mq.direct("1").remove();
  const auto queue = mq.direct("one more").subscribe("key");
  EXPECT_EQ(mq.direct("one more").publish("key", "x"), 1U);
}

TEST(ClientLimit, ABrokerTakes4094Clients) {
  if (allow_every_descriptor() < 16'384) {
    GTEST_SKIP() << "the hard limit on open files is below 16384";
  }
  const Daemon daemon;
  std::vector<Client> clients;
  for (const auto& name : numbers(1, 4094)) {
    clients.push_back(daemon.connect());
    clients.back().queue("jobs").publish(name);
  }
  EXPECT_ERROR(daemon.connect(), Errc::limit, "4094");
  EXPECT_EQ(drain(clients[0].queue("jobs")), numbers(1, 4094));
  clients.pop_back();
  ASSERT_TRUE(eventually([&] { return clients[0].status().clients == 4093; }));
  EXPECT_EQ(daemon.connect().status().clients, 4094U);
}

}  // namespace
}  // namespace warren::test
