// The broker embedded in a program.

#include <atomic>
#include <filesystem>
#include <optional>

#include "api/embedded_test.hpp"
#include "support/scratch_dir.hpp"

namespace warren::test {
namespace {

TEST(EmbeddedBroker, TemporaryOnesAreSeparateAndRemoveAllThatTheyStored) {
  std::filesystem::path dir;
  {
    auto made = Broker::temporary();
    const auto first = std::move(made);
    const auto second = Broker::temporary();
    dir = first.dir();
    first.connect().queue("hello").publish("hi");
    EXPECT_EQ(queue_names(second.connect()), Texts{});
    EXPECT_EQ(drain(connect({.dir = dir}).queue("hello")), Texts{"hi"});
  }
  EXPECT_FALSE(std::filesystem::exists(dir));
}

TEST(EmbeddedBroker, HandlesMayOutliveIt) {
  std::optional broker = Broker::temporary();
  const auto queue = broker->connect().private_queue();
  queue.publish("x");
  auto consumer = queue.consumer();
  const auto held = next(consumer);
  broker.reset();
  EXPECT_EQ(held.text(), "x");
}

TEST(EmbeddedBroker, LeavesItsQueuesForTheNextUnlessThatOneResets) {
  const ScratchDir scratch;
  const auto dir = scratch.path() / "broker";
  Broker({.dir = dir}).connect().queue("jobs");
  Broker({.dir = dir}).connect().existing_queue("jobs").publish("kept");
  EXPECT_EQ(drain(Broker({.dir = dir}).connect().existing_queue("jobs")), Texts{"kept"});
  EXPECT_EQ(queue_names(Broker({.dir = dir, .reset = true}).connect()), Texts{});
}

TEST(EmbeddedBroker, RefusesADirectoryThatAnotherServes) {
  const auto first = Broker::temporary();
  EXPECT_ERROR(Broker({.dir = first.dir()}), Errc::conflict, first.dir().native());
  EXPECT_TRUE(first.connect().queue("jobs").created());
}

TEST(EmbeddedBroker, TakesItsMemoryLimitAndItsLogFromTheOptions) {
  std::atomic<int> lines = 0;
  const auto broker =
      Broker::temporary({.memory = 8 * mib, .log = [&](LogLevel, std::string_view) { ++lines; }});
  const auto mq = broker.connect();
  EXPECT_EQ(mq.status().memory_limit, 8 * mib);
  EXPECT_LE(fill(mq.queue("jobs"), noise(kib)), 8 * kib);
  EXPECT_ERROR(mq.queue("jobs").publish(noise(kib), {.timeout = std::chrono::seconds(0)}),
               Errc::full, "--memory");
  EXPECT_GT(lines, 0);
}

TEST(TemporaryBroker, LogsNoErrorOverADurableQueueDeclaredJustBeforeItsEnd) {
  for (int round = 0; round < 20; ++round) {
    const auto log = [](LogLevel level, std::string_view line) {
      EXPECT_NE(level, LogLevel::error) << line;
    };
    Broker::temporary({.log = log}).connect().queue("jobs", {.durable = true});
  }
}

}  // namespace
}  // namespace warren::test
