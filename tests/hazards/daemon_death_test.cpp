#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string>

#include "crash/stage.hpp"
#include "hazards/backlog.hpp"
#include "hazards/holder.hpp"
#include "hazards/long_wait.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

class DaemonEnding : public DaemonTest, public ::testing::WithParamInterface<int> {
 public:
  void end_daemon() {
    daemon.process().signal(GetParam());
    EXPECT_EQ(daemon.process().wait(), GetParam() == SIGTERM ? 0 : 128 + SIGKILL);
  }
};

INSTANTIATE_TEST_SUITE_P(BySignal, DaemonEnding, ::testing::Values(SIGKILL, SIGTERM),
                         [](const auto& signal) {
                           return signal.param == SIGKILL ? "Kill" : "Term";
                         });

TEST_P(DaemonEnding, LeavesAttachedClientsRoutingAndCalling) {
  const Exchange sites = mq.topic("sites");
  const Queue orgs = sites.subscribe("#.org");
  const Queue echo = mq.queue("echo");
  const Child responder([&] {
    const Client own = daemon.connect();
    own.queue("echo").serve([](Delivery& request) { return std::string(request.text()); });
    own.run();
  });
  EXPECT_EQ(echo.call("before"), "before");

  end_daemon();

  EXPECT_EQ(sites.publish("a.key.never.used.org", "routed"), 1U);
  EXPECT_EQ(take(orgs), "routed");
  EXPECT_EQ(echo.call("after"), "after");
}

TEST_P(DaemonEnding, LeavesTheNextOneItsQueuesMessagesAndBindings) {
  const QueueOptions options{.overflow = Overflow::reject, .max_bytes = 1 << 20};
  const Exchange logs = mq.direct("logs");
  const Queue errors = mq.queue("errors", options).bind(logs, "error").bind(logs, "unbound");
  errors.unbind(logs, "unbound");
  mq.queue("deleted").remove();
  logs.publish("error", "before");

  end_daemon();
  logs.publish("error", "between");
  daemon.start();

  const Client later = daemon.connect();
  later.exchange("logs").publish("error", "after");
  EXPECT_EQ(later.bindings(), (std::vector<Binding>{{"logs", "errors", "error"}}));
  ASSERT_EQ(later.queues().size(), 1U);
  EXPECT_EQ(later.queues().front().options, options);
  for (const char* body : {"before", "between", "after"}) {
    EXPECT_EQ(take(later.queue("errors")), body);
  }
}

TEST_P(DaemonEnding, LeavesTheNextOneToKeepTheLivingAndReapTheDead) {
  const Queue jobs = mq.queue("jobs");
  const Queue mine = mq.private_queue();
  jobs.publish("kept");
  jobs.publish("orphaned");
  Holder living(daemon, "jobs");
  Holder dying(daemon, "jobs");

  end_daemon();
  dying.kill();
  daemon.start();

  Consumer consumer = jobs.consumer();
  Delivery orphan = consumer.receive(patience);
  ASSERT_TRUE(orphan);
  EXPECT_EQ(orphan.text(), "orphaned");
  EXPECT_TRUE(orphan.redelivered());
  orphan.ack();
  EXPECT_EQ(mq.status().clients, 2U);
  EXPECT_EQ(jobs.stats().held, 1U);
  EXPECT_EQ(mine.publish("still here"), 1U);
  living.kill();
  EXPECT_EQ(take(consumer), "kept");
}

TEST_P(DaemonEnding, MakesADeclarationWaitForTheNextOne) {
  Child declarer([&](const Channel& test) {
    const Client own = daemon.connect();
    test.send();
    test.receive();
    test.send();
    own.queue("late").publish("declared");
  });
  declarer.receive();
  end_daemon();
  declarer.send();
  declarer.receive();
  ASSERT_TRUE(eventually([&] { return declarer.asleep(); }));
  daemon.start();
  declarer.join();
  EXPECT_EQ(take(mq.existing_queue("late")), "declared");
}

TEST_P(DaemonEnding, AgainAndAgainUnderLoadDisturbsNoClient) {
  Ledger ledger;
  const Shared<std::atomic<std::uint64_t>> limit;
  const Shared<std::atomic<bool>> last;
  const auto join = [&] {
    return Stage(daemon.dir(), daemon.connect(), ledger, ledger.enrol(), {});
  };
  Child producer([&] {
    for (Stage stage = join(); !last[0];) {
      ledger.numbered() < limit[0] ? stage.publish() : std::this_thread::yield();
    }
  });
  Stage stage = join();
  stage.publish();
  limit[0] = 2;
  stage.take(2);

  constexpr std::size_t burst = 20'000;
  for (int restart = 0; restart < 10; ++restart) {
    limit[0] += 3 * burst;
    stage.take(burst);
    end_daemon();
    stage.take(burst);
    daemon.start();
    stage.take(burst);
    EXPECT_EQ(mq.status().clients, 3U);
  }
  last[0] = true;
  producer.join();
  EXPECT_EQ(ledger.close_round().front(), limit[0]);
}

TEST(DaemonStart, FindsClientsThatStartedFirstWaiting) {
  Daemon daemon;
  daemon.kill();
  std::filesystem::remove_all(daemon.dir());
  Child producer([&] { daemon.connect().queue("jobs").publish("early"); });
  Child consumer([&] { EXPECT_EQ(take(daemon.connect().queue("jobs")), "early"); });
  ASSERT_TRUE(eventually([&] { return producer.asleep() && consumer.asleep(); }));
  daemon.start();
  producer.join();
  consumer.join();
}

TEST(DaemonStart, OfTwoAtOnceAfterEverythingWasKilledAdmitsOne) {
  Daemon daemon;
  daemon.connect().queue("jobs", {.max_attempts = 0}).publish("survivor");
  Holder(daemon, "jobs").kill();
  daemon.kill();
  for (int round = 0; round < (exhaustive() ? 20 : 3); ++round) {
    const auto serve = [&] {
      ::setenv("WARREN_DATA", daemon.data().c_str(), 1);
      exec_warrend({"--dir", daemon.dir()});
    };
    Child first(serve);
    Child second(serve);
    ASSERT_TRUE(eventually([&] { return !first.running() || !second.running(); }));
    const bool first_won = first.running();
    Child& winner = first_won ? first : second;
    EXPECT_EQ((first_won ? second : first).wait(), 1);
    EXPECT_EQ(daemon.connect().status().pid, winner.pid());
    Holder holder(daemon, "jobs");
    winner.kill();
  }
  daemon.start();
  EXPECT_EQ(take(daemon.connect().queue("jobs")), "survivor");
}

using LongStop = DaemonTest;

TEST_F(LongStop, OfAClientAndThenOfTheDaemonEvictsNobody) {
  const Queue jobs = mq.queue("jobs");
  jobs.publish("held");
  Holder holder(daemon, "jobs");

  holder.suspend();
  wait_a_long_time();
  EXPECT_EQ(mq.status().clients, 2U);
  daemon.suspend();
  jobs.publish("meanwhile");
  wait_a_long_time();
  daemon.resume();
  EXPECT_EQ(mq.status().clients, 2U);
  EXPECT_EQ(take(jobs), "meanwhile");
  holder.resume();

  holder.send();
  holder.join();
  const QueueStats stats = jobs.stats();
  EXPECT_EQ(stats.acked, 2U);
  EXPECT_EQ(stats.requeued, 0U);
}

}  // namespace
}  // namespace warren::test
