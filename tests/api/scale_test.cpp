// The limits that take seconds to reach, and would take minutes under a sanitizer.

#include <list>

#include "api/limits_test.hpp"

namespace warren::test {
namespace {

TEST_F(Limits, ABrokerTakes32768Queues) {
  for (const auto& name : numbers(2, 32'768)) {
    mq.queue(name);
  }
  EXPECT_ERROR(mq.queue("one more"), Errc::limit, "32768");
  EXPECT_EQ(mq.queues().size(), 32'768U);
  std::vector<Queue> queues;
  for (const auto& name : numbers(2, 30'000, 3)) {
    queues.push_back(mq.queue(name));
    queues.back().publish(name);
  }
  for (const auto& queue : queues) {
    ASSERT_EQ(drain(queue), Texts{queue.name()});
  }
  queues.back().remove();
  EXPECT_TRUE(mq.queue("one more").created());
}

TEST_F(Limits, AClientHasRoomForThousandsOfQueuesWithTheMostBytes) {
  std::vector<Queue> queues;
  for (const auto& name : numbers(1, 3000)) {
    queues.push_back(mq.queue(name, {.max_bytes = std::size_t{64} << 30}));
    ASSERT_EQ(queues.back().publish(name), 1U);
  }
  EXPECT_EQ(drain(queues.front()), Texts{"1"});
}

TEST_F(Limits, ABrokerTakesAMillionBindings) {
  const auto logs = mq.topic("logs");
  const auto groups = numbers(0, 19);
  // Many binders keep the daemon awake, which is several times quicker than one.
  std::list<Child> binders;
  for (const auto& group : groups) {
    binders.emplace_back([&] {
      const auto own = daemon.connect();
      const auto exchange = own.topic("logs");
      const auto queue = own.queue(group);
      for (int number = 1; number <= 50'000; ++number) {
        queue.bind(exchange, group + ".*." + std::to_string(number));
      }
    });
  }
  for (auto& binder : binders) {
    ASSERT_TRUE(eventually([&] { return !binder.running(); }, 3 * patience));
    binder.join();
  }
  EXPECT_EQ(mq.status().bindings, 1'000'000U);
  EXPECT_ERROR(jobs.bind(logs, "one.more"), Errc::limit, "1000000");
  for (const auto& group : groups) {
    EXPECT_EQ(logs.publish(group + ".any.50000", group), 1U);
    EXPECT_EQ(logs.publish(group + ".any.50001", group), 0U);
    EXPECT_EQ(drain(mq.queue(group)), Texts{group});
  }
  mq.queue("0").unbind(logs, "0.*.1");
  jobs.bind(logs, "one.more");
  EXPECT_EQ(logs.route("one.more"), Texts{"jobs"});
}

}  // namespace
}  // namespace warren::test
