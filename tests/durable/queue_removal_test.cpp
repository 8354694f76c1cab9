#include <thread>

#include "durable/host.hpp"

namespace warren::test {
namespace {

using SteadyClock = std::chrono::steady_clock;

/// A listing renews nothing.
bool exists(const Client& mq, const std::string& name) {
  return std::ranges::count(queue_names(mq), name) != 0;
}

bool goes(const Client& mq, const std::string& name) {
  return eventually([&] { return !exists(mq, name); });
}

class QueueExpiry : public DaemonTest {
 public:
  static constexpr auto lifetime = 300ms;

  /// Returns once a queue that is declared now has come and gone.
  void let_a_lifetime_pass() const {
    mq.queue("hourglass", options);
    ASSERT_TRUE(goes(mq, "hourglass"));
  }

  /// A queue that is declared with a consumer, however slow the machine is.
  Consumer consumed_queue() const {
    Consumer consumer = mq.queue("jobs").consumer();
    mq.queue("jobs", options);
    return consumer;
  }

  QueueOptions options{.dead_letter = "graves", .expires = lifetime};
};

TEST_F(QueueExpiry, DeletesAnUnusedQueueUnaskedAndBuriesNothing) {
  const Queue jobs = mq.queue("jobs");
  jobs.publish("1");
  const auto start = SteadyClock::now();
  mq.queue("jobs", options);
  // These publishes neither ask the daemon nor renew the queue.
  auto publisher = jobs.publisher();
  ASSERT_TRUE(eventually([&] { return publisher.try_publish("2") == Errc::not_found; }));
  EXPECT_GE(SteadyClock::now() - start, lifetime);
  EXPECT_EQ(queue_names(mq), Texts());
  EXPECT_NE(daemon.log().find("\"jobs\" has expired"), std::string::npos);
}

TEST_F(QueueExpiry, IsRenewedByAGetAndByAnyDeclaration) {
  const std::vector<std::function<void(const Queue&)>> uses{
      [](const Queue& queue) { static_cast<void>(queue.get()); },
      [&](const Queue& queue) { mq.existing_queue(queue.name()); },
      [&](const Queue& queue) { mq.queue(queue.name(), options); }};
  for (const auto& use : uses) {
    const Queue jobs = mq.queue("jobs");
    mq.queue("jobs", options);
    std::this_thread::sleep_for(lifetime / 4);
    const auto used = SteadyClock::now();
    try {
      use(jobs);
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), Errc::not_found) << "only a slow machine comes too late";
      continue;
    }
    ASSERT_TRUE(goes(mq, "jobs"));
    EXPECT_GE(SteadyClock::now() - used, lifetime);
  }
}

TEST_F(QueueExpiry, StartsWhenTheLastConsumerLeaves) {
  std::optional consumer = consumed_queue();
  let_a_lifetime_pass();
  EXPECT_TRUE(exists(mq, "jobs"));
  const auto left = SteadyClock::now();
  consumer.reset();
  ASSERT_TRUE(goes(mq, "jobs"));
  EXPECT_GE(SteadyClock::now() - left, lifetime);
}

TEST_F(QueueExpiry, StartsWhenTheLastConsumerIsKilled) {
  Child child([&](const Channel& test) {
    const auto consumer = daemon.connect().queue("jobs").consumer();
    test.send();
    test.receive();
  });
  child.receive();
  mq.queue("jobs", options);
  let_a_lifetime_pass();
  EXPECT_TRUE(exists(mq, "jobs"));
  const auto killed = SteadyClock::now();
  child.kill();
  ASSERT_TRUE(goes(mq, "jobs"));
  EXPECT_GE(SteadyClock::now() - killed, lifetime);
}

TEST_F(QueueExpiry, StartsAgainUnderANewDaemon) {
  std::optional consumer = consumed_queue();
  daemon.kill();
  consumer.reset();
  std::this_thread::sleep_for(lifetime);
  const auto started = SteadyClock::now();
  daemon.start();
  ASSERT_TRUE(goes(mq, "jobs"));
  EXPECT_GE(SteadyClock::now() - started, lifetime) << "nobody could declare it meanwhile";
}

using DurableQueueExpiry = HostTest;

TEST_F(DurableQueueExpiry, OutlastsARebootAndSoDoesTheDeletion) {
  DeadLetter target = DeadLetter::exchange("", "key");
  target.may_drop = true;
  const QueueOptions options{
      .durable = true, .dead_letter = target, .expires = 1h, .label = noise(1024)};
  mq.queue("stays", options);
  mq.queue("goes", {.durable = true, .expires = 200ms});
  confirm_and_reboot();
  EXPECT_EQ(mq.existing_queue("stays").options(), options);
  ASSERT_TRUE(goes(mq, "goes"));
  confirm_and_reboot();
  EXPECT_EQ(queue_names(mq), Texts{"stays"});
}

using ConditionalRemoval = DaemonTest;

TEST_F(ConditionalRemoval, LeavesAQueueThatIsInUseOrNotEmpty) {
  const Queue jobs = mq.queue("jobs");
  publish_all(jobs, numbers(1, 3));
  std::optional consumer = jobs.consumer();
  const Delivery held = next(*consumer);
  EXPECT_ERROR(jobs.remove({.if_unused = true}), Errc::conflict, "jobs", "in use");
  EXPECT_ERROR(jobs.remove({.if_empty = true}), Errc::conflict, "jobs", "not empty");
  consumer.reset();
  EXPECT_EQ(jobs.remove({.if_unused = true}), 2U);
  EXPECT_EQ(queue_names(mq), Texts());
  EXPECT_EQ(jobs.remove(), 0U);
}

TEST_F(ConditionalRemoval, TakesAQueueWithOnlyHeldAndDeadMessagesForEmpty) {
  mq.queue("jobs.dead", {.max_messages = 0});
  const Queue jobs = mq.queue("jobs");
  publish_all(jobs, numbers(1, 2));
  auto consumer = jobs.consumer();
  const Delivery held = next(consumer);
  next(consumer).reject();
  EXPECT_EQ(jobs.remove({.if_empty = true}), 0U);
  EXPECT_FALSE(exists(mq, "jobs"));
}

}  // namespace
}  // namespace warren::test
