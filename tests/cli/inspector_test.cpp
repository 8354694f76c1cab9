#include <gtest/gtest.h>

#include <fstream>
#include <optional>
#include <thread>
#include <warren/broker.hpp>
#include <warren/inspector.hpp>

#include "support/fails_with.hpp"
#include "support/scratch_dir.hpp"

namespace warren::test {
namespace {

namespace fs = std::filesystem;

class InspectorTest : public ::testing::Test {
 public:
  ScratchDir scratch;
  fs::path dir = scratch.path() / "broker";
  std::optional<Broker> broker{std::in_place, BrokerOptions{.dir = dir}};
  Client mq = broker->connect({.name = "worker", .timeout = std::chrono::minutes(1)});
  Inspector inspector{dir};
};

TEST_F(InspectorTest, SeesWhoHoldsWhatWithNoDaemon) {
  const Queue jobs = mq.queue("jobs", {.max_messages = 9});
  jobs.bind(mq.topic("events"), "a.#");
  for (const char* body : {"1", "2", "3"}) {
    jobs.publish(body);
  }
  Consumer consumer = jobs.consumer();
  Delivery held = consumer.try_receive();
  EXPECT_TRUE(inspector.look().daemon_running);
  broker.reset();

  const Snapshot seen = inspector.look();
  EXPECT_FALSE(seen.daemon_running);
  ASSERT_EQ(seen.queues.size(), 1U);
  EXPECT_EQ(seen.queues[0].options.max_messages, 9U);
  EXPECT_EQ(seen.queues[0].stats.ready, 2U);
  EXPECT_EQ(seen.exchanges.at(0).name, "events");
  EXPECT_EQ(inspector.bindings(), (std::vector<Binding>{{"events", "jobs", "a.#"}}));
  ASSERT_EQ(seen.clients.size(), 1U);
  EXPECT_EQ(seen.clients[0].name, "worker");
  EXPECT_EQ(seen.clients[0].pid, ::getpid());
  const Holding holding = seen.clients[0].holdings.at(0);
  EXPECT_EQ(std::tie(holding.queue, holding.consumers, holding.held), std::tuple("jobs", 1U, 1U));

  held.ack();
  EXPECT_NE(inspector.look().clients.at(0).holdings.at(0).progress, holding.progress);
}

TEST_F(InspectorTest, ExplainsEveryBindingThatMatched) {
  const Exchange events = mq.topic("events");
  for (const char* key : {"#", "*..c", "a.#.#", "a.*", "a..c", "b.#", ""}) {
    mq.queue("q").bind(events, key);
  }
  std::vector<std::string> keys;
  for (const Binding& binding : inspector.explain("events", "a..c")) {
    keys.push_back(binding.key);
  }
  EXPECT_EQ(keys, (std::vector<std::string>{"#", "*..c", "a.#.#", "a..c"}));
  EXPECT_EQ(inspector.explain("", "q"), (std::vector<Binding>{{"", "q", "q"}}));
  EXPECT_ERROR(inspector.explain("absent", "a"), Errc::not_found);
}

TEST_F(InspectorTest, NamesDamagedQueuesAndShowsTheRest) {
  for (const char* name : {"overwritten", "sound", "truncated"}) {
    mq.queue(name).publish("x");
  }
  EXPECT_TRUE(inspector.look().damaged.empty());
  broker.reset();
  std::fstream(dir / "queues/1") << std::string(4096, '\xff');
  fs::resize_file(dir / "queues/3", 0);
  for (int look = 0; look < 2; ++look) {
    const Snapshot seen = inspector.look();
    EXPECT_EQ(seen.damaged, (std::vector<std::string>{"overwritten", "truncated"}));
    EXPECT_EQ(seen.queues.at(1).stats.ready, 1U);
  }
}

TEST_F(InspectorTest, HarmsNoQueueThatComesOrGoesUnderIt) {
  const std::jthread onlooker([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      EXPECT_TRUE(inspector.look().damaged.empty());
    }
  });
  for (int round = 0; round < 200; ++round) {
    const Queue queue = mq.queue("brief");
    EXPECT_EQ(queue.publish("x"), 1U);
    queue.remove();
  }
}

TEST_F(InspectorTest, FollowsAReset) {
  mq.queue("old");
  EXPECT_EQ(inspector.look().queues.at(0).name, "old");
  broker.reset();
  broker.emplace(BrokerOptions{.dir = dir, .reset = true});
  broker->connect().queue("new");
  EXPECT_EQ(inspector.look().queues.at(0).name, "new");
  broker.reset();
  fs::remove_all(dir);
  EXPECT_ERROR(inspector.look(), Errc::no_broker);
}

}  // namespace
}  // namespace warren::test
