#include <fcntl.h>

#include <thread>

#include "durable/journal_bytes.hpp"
#include "shm/queue_layout.hpp"

namespace warren::test {
namespace {

class Confirm : public HostTest {
 public:
  Confirm() { mq.confirm(); }

  /// Adds the outcome to `outcomes`, as "label: code".
  void confirm_async(const std::string& label, Timeout timeout = forever) {
    mq.confirm_async(timeout, [this, label](const std::optional<Error>& failure) {
      outcomes.push_back(label + ": " +
                         std::string(to_string(failure ? failure->code() : Errc::ok)));
    });
  }
  /// Waits on the descriptor alone.
  bool polls_to(std::size_t count) const {
    while (outcomes.size() < count && readable(mq.fd(), patience)) {
      mq.poll();
    }
    return outcomes.size() == count;
  }
  bool is_synced(const Texts& bodies) const {
    return stored_bodies(host.synced_journal(), "jobs") == bodies;
  }
  void hold_next_sync() {
    host.disk().hold(Disk::calls(DiskCall::Kind::sync, "journal"));
    jobs.publish("held up");
    ASSERT_TRUE(eventually([&] { return host.disk().held().has_value(); }));
  }

  Queue jobs = mq.queue("jobs", durable);
  Texts outcomes;
};

TEST_F(Confirm, ReturnsOnlyOnceThePublishAndTheAckAreSynced) {
  auto consumer = jobs.consumer();
  for (const std::string& text : numbers(1, 100)) {
    jobs.publish(text);
    mq.confirm();
    ASSERT_TRUE(is_synced({text}));
    next(consumer).ack();
    mq.confirm();
    ASSERT_TRUE(is_synced({}));
  }
}

TEST_F(Confirm, TimesOutWithAnUnknownOutcomeWhileTheSyncLasts) {
  hold_next_sync();
  EXPECT_ERROR(mq.confirm(30ms), Errc::timeout, "unknown", "30 ms");
  EXPECT_ERROR(mq.confirm(0s), Errc::timeout);
  host.disk().release();
  mq.confirm();
  EXPECT_TRUE(is_synced({"held up"}));
}

TEST_F(Confirm, IsNotAnsweredByASyncThatBeganBeforeThePublish) {
  hold_next_sync();
  jobs.publish("later");
  confirm_async("later");
  host.disk().step();
  ASSERT_TRUE(eventually([&] { return host.disk().held().has_value(); }));
  mq.poll();
  EXPECT_EQ(outcomes.empty(), !is_synced({"held up", "later"}));
  host.disk().release();
  ASSERT_TRUE(polls_to(1));
  EXPECT_TRUE(is_synced({"held up", "later"}));
}

TEST_F(Confirm, SharesOneSyncAmongAllThatWaitAndKeepsTheirOrder) {
  hold_next_sync();
  Texts expected;
  for (const std::string& text : numbers(1, 1000)) {
    jobs.publish(text);
    confirm_async(text);
    expected.push_back(text + ": ok");
  }
  EXPECT_EQ(mq.poll(), 0U);
  // No sync is let through but the one that is held and one more.
  host.disk().step();
  ASSERT_TRUE(eventually([&] { return host.disk().held().has_value(); }));
  host.disk().step();
  EXPECT_TRUE(polls_to(1000));
  EXPECT_EQ(outcomes, expected);
}

TEST_F(Confirm, TimesOutOnItsOwnAmongOthersAndCallsBackOnce) {
  hold_next_sync();
  confirm_async("patient");
  confirm_async("hasty", 20ms);
  ASSERT_TRUE(polls_to(1));
  host.disk().release();
  ASSERT_TRUE(polls_to(2));
  mq.confirm();
  mq.poll();
  EXPECT_EQ(outcomes, (Texts{"hasty: timeout", "patient: ok"}));
}

TEST_F(Confirm, WakesARunThatAnotherThreadAskedOf) {
  std::thread loop([&] { mq.run(); });
  jobs.publish("1");
  mq.confirm_async(patience, [&](const std::optional<Error>& failure) {
    EXPECT_FALSE(failure);
    EXPECT_TRUE(is_synced({"1"}));
    mq.stop();
  });
  loop.join();
  jobs.publish("2");
  mq.confirm();
  EXPECT_TRUE(is_synced({"1", "2"})) << "it works after a stop";
}

TEST_F(Confirm, ReportsACallbackThatThrowsAndGoesOn) {
  Texts errors;
  mq = connect({.dir = host.dir(),
                .on_error = [&](const Error& error) { errors.emplace_back(error.what()); }});
  mq.confirm_async(forever, [](const std::optional<Error>&) { throw std::runtime_error("oops"); });
  confirm_async("next");
  ASSERT_TRUE(polls_to(1));
  ASSERT_EQ(errors.size(), 1U);
  EXPECT_NE(errors[0].find("oops"), std::string::npos);
}

TEST_F(Confirm, WaitsForAStoppedDaemon) {
  host.daemon().suspend();
  jobs.publish("1");
  EXPECT_ERROR(mq.confirm(20ms), Errc::timeout, "unknown", "stopped");
  confirm_async("1");
  host.daemon().resume();
  ASSERT_TRUE(polls_to(1));
  EXPECT_EQ(outcomes, Texts{"1: ok"});
  EXPECT_TRUE(is_synced({"1"}));
}

TEST_F(Confirm, WaitsForTheNextDaemon) {
  host.daemon().kill();
  jobs.publish("1");
  EXPECT_ERROR(mq.confirm(20ms), Errc::no_broker, "unknown", "warrend");
  confirm_async("hasty", 20ms);
  confirm_async("patient");
  ASSERT_TRUE(polls_to(1));
  std::thread waiter([&] {
    EXPECT_NO_THROW(mq.confirm());
    EXPECT_TRUE(is_synced({"1"}));
  });
  host.boot();
  EXPECT_TRUE(polls_to(2));
  waiter.join();
  EXPECT_EQ(outcomes, (Texts{"hasty: no_broker", "patient: ok"}));
}

TEST_F(Confirm, FailsIfTheQueuesAreDiscardedFirst) {
  host.daemon().kill();
  jobs.publish("discarded");
  std::thread waiter([&] { EXPECT_ERROR(mq.confirm(forever), Errc::no_broker); });
  host.boot({"--reset"});
  waiter.join();
}

TEST_F(Confirm, IsNotNeededForAPublishOrAnAckToReachTheDisk) {
  auto consumer = jobs.consumer();
  auto publisher = jobs.publisher();
  // Each step comes once while the journal polls, and once after it has gone to sleep.
  for (const bool asleep : {false, true}) {
    ASSERT_TRUE(!asleep || comes_to_rest(host));
    for (const std::string& text : numbers(1, 1000)) {
      publisher.publish(text);
    }
    EXPECT_TRUE(eventually([&] { return is_synced(numbers(1, 1000)); }));
    ASSERT_TRUE(!asleep || comes_to_rest(host));
    take(consumer, 1000);
    EXPECT_TRUE(eventually([&] { return is_synced({}); }));
  }
}

TEST_F(Confirm, FailsOnlyForTheUsersOfAQueueThatIsOverwritten) {
  const auto file = std::filesystem::directory_iterator(host.dir() / "queues")->path();
  const Client other = host.connect();
  const Queue sound = other.queue("sound", durable);
  ASSERT_TRUE(
      shm::File::open(file, O_WRONLY).write_at("junk", offsetof(shm::QueueHeader, slots_used)));
  for (const std::string& text : numbers(1, 2)) {
    host.boot();
    sound.publish(text);
    other.confirm();
    EXPECT_ERROR(mq.confirm(), Errc::corrupt, "jobs");
  }
  EXPECT_EQ(stored_bodies(host.synced_journal(), "sound"), numbers(1, 2));
  jobs.remove();
  EXPECT_NO_THROW(mq.confirm());
}

using ConfirmWithNothingDurable = HostTest;

TEST_F(ConfirmWithNothingDurable, SucceedsAtOnceEvenWithNoDaemon) {
  mq.queue("passing").publish("1");
  host.daemon().kill();
  mq.confirm(0s);
  int successes = 0;
  mq.confirm_async(0s, [&](const std::optional<Error>& failure) { successes += failure ? 0 : 1; });
  EXPECT_EQ(successes, 0) << "only the loop calls back";
  mq.poll();
  EXPECT_EQ(successes, 1);
  EXPECT_FALSE(std::filesystem::exists(host.journal()));
}

}  // namespace
}  // namespace warren::test
