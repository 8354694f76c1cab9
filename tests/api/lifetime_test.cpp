// How connections and queues begin and end.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

#include "api/processes_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

using Connecting = ProcessesTest;

TEST_F(Connecting, WithoutABrokerWaitsThenSaysHowToStartOne) {
  const auto nowhere = daemon.scratch() / "nowhere";
  const auto start = std::chrono::steady_clock::now();
  EXPECT_ERROR(connect({.dir = nowhere, .timeout = 50ms}), Errc::no_broker, nowhere.native(),
               "warrend");
  EXPECT_GE(std::chrono::steady_clock::now() - start, 50ms);
  EXPECT_FALSE(std::filesystem::exists(nowhere));
}

TEST_F(Connecting, AClientMayStartBeforeTheDaemon) {
  EXPECT_EQ(daemon.terminate(), 0);
  Child early([&](const Channel& parent) {
    parent.send();
    daemon.connect().queue("hello").publish("hi");
  });
  await_sleep(early);
  daemon.start();
  early.join();
  EXPECT_EQ(drain(mq.queue("hello")), Texts{"hi"});
}

TEST_F(Connecting, OnlyCallsThatNeedTheDaemonFailWithoutIt) {
  const auto hasty = daemon.connect({.timeout = 1s});
  const auto jobs = hasty.queue("jobs");
  auto consumer = jobs.consumer();
  daemon.kill();
  jobs.publish("x");
  EXPECT_EQ(drain(consumer), Texts{"x"});
  EXPECT_EQ(jobs.stats().acked, 1U);
  EXPECT_ERROR(hasty.queue("new"), Errc::no_broker, "warrend");
  daemon.start();
  EXPECT_EQ(queue_names(mq), Texts{"jobs"});
  EXPECT_TRUE(hasty.queue("new").created());
}

// NOLINTBEGIN(concurrency-mt-unsafe): the child has one thread
TEST_F(Connecting, TheEnvironmentNamesTheDefaultDirectory) {
  Child([&] {
    ::unsetenv("WARREN_DIR");
    EXPECT_EQ(default_dir(), "/dev/shm/warren-" + std::to_string(::getuid()));
    ::setenv("WARREN_DIR", daemon.dir().c_str(), 1);
    ASSERT_EQ(default_dir(), daemon.dir());
    connect({.timeout = patience}).queue("hello").publish("hi");
  }).join();
  EXPECT_EQ(drain(mq.queue("hello")), Texts{"hi"});
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(Connecting, StatusDescribesTheBroker) {
  mq.queue("jobs").bind(mq.direct("logs"), "a").bind(mq.direct("logs"), "b").publish("x");
  const auto status = mq.status();
  EXPECT_EQ(status.dir, daemon.dir());
  EXPECT_EQ(status.version, version());
  EXPECT_EQ(status.pid, daemon.process().pid());
  EXPECT_EQ(status.clients, 1U);
  EXPECT_EQ(status.queues, 1U);
  EXPECT_EQ(status.exchanges, mq.exchanges().size());
  EXPECT_EQ(status.bindings, 2U);
  EXPECT_GT(status.memory_bytes, 0U);
  EXPECT_GT(status.memory_limit, status.memory_bytes);
}

TEST_F(Connecting, InheritedHandlesRefuseUseAndTheirDestructorsDoNothing) {
  std::optional queue = mq.private_queue();
  const auto name = queue->name();
  auto publisher = queue->publisher();
  auto consumer = queue->consumer();
  publish_all(*queue, numbers(1, 2));
  auto held = next(consumer);
  elsewhere([&](const Client& own) {
    EXPECT_ERROR(mq.queue("other"), Errc::invalid_state, "fork", "connect");
    EXPECT_ERROR(queue->publish("x"), Errc::invalid_state, "fork");
    EXPECT_ERROR(publisher.publish("x"), Errc::invalid_state, "fork");
    EXPECT_ERROR(consumer.try_receive(), Errc::invalid_state, "fork");
    EXPECT_ERROR(held.text(), Errc::invalid_state, "fork");
    EXPECT_ERROR(held.ack(), Errc::invalid_state, "fork");
    own.existing_queue(name).publish("3");
    held = {};
    consumer = {};
    publisher = {};
    queue.reset();
    mq = own;
  });
  publisher.publish("4");
  EXPECT_EQ(drain(consumer), numbers(2, 4));
  EXPECT_EQ(held.text(), "1");
}

TEST_F(Connecting, TheLibraryStartsNoThread) {
  elsewhere([](const Client& own) {
    const auto threads = [] {
      return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
    };
    const auto before = threads();
    own.queue("greet").serve([](Delivery&) { return "hi"; });
    own.queue("greet").call_async("x", {}, [&](Errc, Delivery&) { own.stop(); });
    EXPECT_GE(own.fd(), 0);
    own.run();
    EXPECT_EQ(threads(), before);
    EXPECT_EQ(before, 1);
  });
}

using Declaring = ProcessesTest;

TEST_F(Declaring, AnUnsetOptionIsNoOpinionInEitherOrder) {
  const QueueOptions strict{.overflow = Overflow::reject, .max_messages = 1};
  const auto plain_first = mq.queue("plain first");
  auto early = plain_first.publisher();
  early.publish("x");
  elsewhere([&](const Client& own) {
    own.queue("plain first", {.overflow = strict.overflow});
    own.queue("plain first", {.max_messages = strict.max_messages});
    own.queue("strict first", strict).publish("x");
  });
  EXPECT_ERROR(early.publish("x", {.timeout = forever}), Errc::full);
  for (const auto* name : {"plain first", "strict first"}) {
    EXPECT_ERROR(mq.queue(name).publish("x", {.timeout = forever}), Errc::full);
    EXPECT_TRUE(mq.queues(name).at(0).options == strict);
  }
}

TEST_F(Declaring, MaxBytesIsTakenUpUnderAttachedClients) {
  for (const std::size_t max_bytes : {64 * kib, 300 * mib}) {
    const auto queue = mq.queue(std::to_string(max_bytes));
    auto publisher = queue.publisher();
    auto consumer = queue.consumer();
    publisher.publish("held");
    auto held = next(consumer);
    const auto view = held.text();
    elsewhere(
        [&](const Client& own) { own.queue(std::to_string(max_bytes), {.max_bytes = max_bytes}); });
    EXPECT_ERROR(publisher.loan(max_bytes + 1), Errc::too_large, "max_bytes");
    const auto size = max_bytes / 8 * 7;
    auto loan = publisher.loan(size);
    loan.bytes().back() = std::byte{'z'};
    std::move(loan).publish();
    const auto large = next(consumer);
    EXPECT_EQ(large.text().substr(size - 1), "z");
    EXPECT_EQ(view, "held");
  }
}

TEST_F(Declaring, TwoValuesConflictNamingTheOptionAndChangeNothing) {
  const QueueOptions first{.durable = false,
                           .exclusive = false,
                           .auto_delete = false,
                           .overflow = Overflow::reject,
                           .max_bytes = mib,
                           .max_messages = 10,
                           .ttl = std::chrono::hours(1),
                           .max_attempts = 3,
                           .retry_delay = std::chrono::seconds(1),
                           .dead_letter = "failed",
                           .preallocate = false};
  elsewhere([&](const Client& own) { own.queue("jobs", first).publish("kept"); });
  const std::vector<std::pair<const char*, QueueOptions>> rivals{
      {"exclusive", {.exclusive = true}},
      {"auto_delete", {.auto_delete = true}},
      {"overflow", {.overflow = Overflow::block}},
      {"max_bytes", {.max_bytes = 2 * mib}},
      {"max_messages", {.max_messages = 11}},
      {"preallocate", {.preallocate = true}},
      {"durable", {.durable = true}},
      {"ttl", {.ttl = std::chrono::hours(2)}},
      {"max_attempts", {.max_attempts = 4}},
      {"retry_delay", {.retry_delay = std::chrono::seconds(2)}},
      {"dead_letter", {.dead_letter = "other"}}};
  for (const auto& rival : rivals) {
    EXPECT_ERROR(mq.queue("jobs", rival.second), Errc::conflict, "jobs", rival.first);
  }
  EXPECT_EQ(drain(mq.queue("jobs", first)), Texts{"kept"});

  mq.queue("partly", {.max_messages = 1});
  EXPECT_ERROR(mq.queue("partly", {.overflow = Overflow::reject, .max_messages = 2}),
               Errc::conflict);
  EXPECT_TRUE(mq.queues("partly").at(0).options == QueueOptions{.max_messages = 1});
}

TEST_F(Declaring, AttachingNeverCreates) {
  EXPECT_ERROR(mq.existing_queue("jobs"), Errc::not_found, "jobs");
  EXPECT_ERROR(mq.queues("jobs"), Errc::not_found, "jobs");
  EXPECT_EQ(queue_names(mq), Texts{});
}

TEST_F(Declaring, ANameIsAnyBytesAndNeverAPath) {
  const Texts names{{"\0", 1}, " ", "#", "../lock", "a\r\nb", "caf\xc3\xa9", "\xff"};
  for (const auto& name : names) {
    mq.queue(name).bind(mq.direct(name), name);
  }
  daemon.restart();
  elsewhere([&](const Client& own) {
    EXPECT_EQ(queue_names(own), names);
    for (const auto& name : names) {
      own.exchange(name).publish(name, name);
      EXPECT_EQ(drain(own.existing_queue(name)), Texts{name});
    }
  });
}

class Ending : public ProcessesTest {
 public:
  bool no_queue_remains() const {
    return eventually([&] { return queue_names(mq).empty(); });
  }
};

TEST_F(Ending, OnlyItsClientConsumesAnExclusiveQueueButAnyonePublishes) {
  for (const auto& queue : {mq.private_queue(), mq.queue("mine", {.exclusive = true})}) {
    elsewhere([name = queue.name()](const Client& own) {
      EXPECT_ERROR(own.existing_queue(name).consumer(), Errc::denied, name, "exclusive");
      EXPECT_EQ(own.existing_queue(name).publish("x"), 1U);
    });
    EXPECT_EQ(drain(queue), Texts{"x"});
  }
  EXPECT_TRUE(no_queue_remains());
}

TEST_F(Ending, APrivateQueueGoesWithItsLastHandleOrConsumer) {
  const auto news = mq.fanout("news");
  std::optional queue = news.subscribe();
  EXPECT_TRUE(queue->name().starts_with("warren.private."));
  auto consumer = queue->consumer();
  queue.reset();
  EXPECT_EQ(queue_names(mq).size(), 1U);
  EXPECT_EQ(news.publish("x"), 1U);
  consumer = {};
  EXPECT_TRUE(no_queue_remains());
  EXPECT_TRUE(mq.bindings().empty());

  const auto subscription = news.subscribe().consume([](Delivery&) {});
  EXPECT_EQ(queue_names(mq).size(), 1U);
  subscription.cancel();
  EXPECT_TRUE(no_queue_remains());
}

TEST_F(Ending, AnExclusiveQueueCountsEveryDeclarationOfItsClient) {
  const auto kept = mq.queue("mine", {.exclusive = true});
  mq.queue("mine").publish("1");
  mq.queue("mine", {.exclusive = true}).publish("2");
  EXPECT_EQ(queue_names(mq), Texts{"mine"});
  EXPECT_EQ(drain(kept), numbers(1, 2));
}

TEST_F(Ending, AnExclusiveQueueGoesWithItsClient) {
  auto owner = spawn([](const Client& own, const Channel& parent) {
    const auto queue = own.queue("mine", {.exclusive = true});
    parent.send();
    hang();
  });
  owner.receive();
  const auto theirs = mq.existing_queue("mine");
  owner.kill();
  EXPECT_TRUE(no_queue_remains());
  EXPECT_ERROR(theirs.publish("x"), Errc::not_found, "mine");
}

TEST_F(Ending, AnAutoDeleteQueueGoesWithItsLastConsumerAndNotBefore) {
  elsewhere([](const Client& own) { own.queue("jobs", {.auto_delete = true}).publish("x"); });
  auto last = spawn([](const Client& own, const Channel& parent) {
    const auto consumer = own.existing_queue("jobs").consumer();
    parent.send();
    hang();
  });
  last.receive();
  EXPECT_EQ(drain(mq.existing_queue("jobs")), Texts{"x"});
  EXPECT_EQ(queue_names(mq), Texts{"jobs"});
  last.kill();
  EXPECT_TRUE(no_queue_remains());

  mq.queue("jobs", {.auto_delete = true}).consumer();
  EXPECT_TRUE(no_queue_remains());
}

TEST_F(Ending, PurgeDropsOnlyTheUnclaimed) {
  const auto jobs = mq.queue("jobs");
  publish_all(jobs, numbers(1, 5));
  auto consumer = jobs.consumer({.dispatch = Dispatch::round_robin});
  auto held = next(consumer);
  next(consumer).retry();
  elsewhere([](const Client& own) { EXPECT_EQ(own.queue("jobs").purge(), 4U); });
  EXPECT_EQ(jobs.stats().dropped, 4U);
  held.release();
  EXPECT_EQ(drain(consumer), Texts{"1"});
}

TEST_F(Ending, RemovingAQueueWakesThoseWhoWaitOnIt) {
  auto reader = spawn([](const Client& own, const Channel& parent) {
    auto consumer = own.queue("empty").consumer();
    parent.send();
    EXPECT_ERROR(consumer.receive(), Errc::not_found, "empty");
  });
  auto writer = spawn([](const Client& own, const Channel& parent) {
    const auto queue = own.queue("full", {.max_messages = 1});
    queue.publish("x");
    parent.send();
    EXPECT_ERROR(queue.publish("x", {.timeout = forever}), Errc::not_found, "full");
  });
  await_sleep(reader);
  await_sleep(writer);
  mq.queue("empty").remove();
  mq.queue("full").remove();
  reader.join();
  writer.join();
}

TEST_F(Ending, OldHandlesNeverReachANewQueueOfTheSameName) {
  const auto old = mq.queue("jobs").bind(mq.fanout("news"));
  auto publisher = old.publisher();
  auto consumer = old.consumer();
  publish_all(old, numbers(1, 2));
  auto held = next(consumer);
  elsewhere([](const Client& own) {
    own.queue("jobs").remove();
    own.queue("jobs").publish("new");
  });
  EXPECT_ERROR(old.publish("x"), Errc::not_found, "jobs");
  EXPECT_ERROR(old.consumer(), Errc::not_found, "jobs");
  EXPECT_ERROR(old.bind(mq.fanout("news")), Errc::not_found, "jobs");
  EXPECT_ERROR(consumer.try_receive(), Errc::not_found, "jobs");
  EXPECT_EQ(publisher.try_publish("x"), Errc::not_found);
  EXPECT_EQ(held.text(), "1");
  held.release();
  EXPECT_EQ(mq.fanout("news").publish("x"), 0U);
  EXPECT_EQ(drain(mq.queue("jobs")), Texts{"new"});
}

}  // namespace
}  // namespace warren::test
