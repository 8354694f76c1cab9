#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>
#include <string>

#include "crash/exhaustive.hpp"
#include "crash/footprint.hpp"
#include "hazards/backlog.hpp"
#include "hazards/privilege.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

class ClientDeath : public DaemonTest {
 public:
  Queue jobs = mq.queue("jobs", {.max_bytes = 1 << 20});

  bool has_clients(std::size_t count) const {
    return eventually([&] { return mq.status().clients == count; });
  }

  // What a client must not leave behind in the directory or in the daemon.
  std::array<std::size_t, 6> resources() {
    const auto proc = std::filesystem::path("/proc") / std::to_string(daemon.process().pid());
    const auto mappings = static_cast<std::size_t>(std::ranges::count_if(
        mappings_of(daemon.process().pid()),
        [&](const MappedRange& range) { return range.path.starts_with(daemon.dir().native()); }));
    return {entries_in(daemon.dir() / "clients"),
            entries_in(daemon.dir() / "queues"),
            entries_in(daemon.dir() / "bells"),
            entries_in(proc / "fd"),
            mappings,
            jobs.stats().consumers};
  }

  void connect_use_and_die() const {
    Child client([&](const Channel& test) {
      const Client own = daemon.connect({.name = "phoenix", .timeout = patience});
      const Queue subscription = own.topic("news").subscribe("#");
      Publisher publisher = own.queue("jobs").publisher();
      publisher.publish("job");
      const Loan loan = publisher.loan(10'000);
      Consumer consumer = own.queue("jobs").consumer();
      consumer.fd();
      const Delivery held = consumer.receive();
      test.send();
      hang();
    });
    client.receive();
    client.kill();
    EXPECT_EQ(take(jobs), "job");
  }
};

// More deaths than there are client slots, so a leaked slot shows as a refusal.
TEST_F(ClientDeath, ThousandsOfTimesUnderOneNameLeavesNothingBehind) {
  mq.topic("news");
  const auto before = resources();
  for (int death = 0; death < 500; ++death) {
    connect_use_and_die();
  }
  const std::size_t warm_files = bytes_under(daemon.dir());
  const std::size_t warm_heap = private_bytes(daemon.process().pid());

  for (int death = 500; death < (exhaustive() ? 10'000 : 4200) && !HasFailure(); ++death) {
    connect_use_and_die();
  }
  EXPECT_TRUE(has_clients(1));
  EXPECT_TRUE(eventually([&] { return resources() == before; }));
  EXPECT_EQ(resources(), before);
  EXPECT_TRUE(mq.bindings().empty());
  constexpr std::size_t slack = 2 << 20;
  EXPECT_LE(bytes_under(daemon.dir()), warm_files + slack);
  EXPECT_LE(private_bytes(daemon.process().pid()), warm_heap + slack);
}

TEST_F(ClientDeath, FreesAPublisherThatItsFullPrivateQueueBlocked) {
  Child owner([&](const Channel& test) {
    const Queue queue = daemon.connect().fanout("news").subscribe({.max_bytes = 64 << 10});
    fill(queue, 100);
    test.send();
    hang();
  });
  owner.receive();
  jobs.bind(mq.fanout("news"));
  Child publisher([&](const Channel& test) {
    const Fanout news = daemon.connect().fanout("news");
    test.send();
    EXPECT_EQ(news.publish(std::string(10'000, 'x'), {.timeout = forever}), 1U);
  });
  publisher.receive();
  ASSERT_TRUE(eventually([&] { return publisher.asleep(); }));
  EXPECT_EQ(jobs.stats().published, 0U);

  owner.kill();
  publisher.join();
  EXPECT_EQ(drain(jobs), 1U);
}

TEST_F(ClientDeath, BeforeTheDaemonHasReadItsRequestLeavesNoQueueInItsName) {
  Child client([&](const Channel& test) {
    const Client own = daemon.connect();
    test.send();
    test.receive();
    test.send();
    own.queue("mine", {.exclusive = true});
  });
  client.receive();
  daemon.suspend();
  client.send();
  client.receive();
  ASSERT_TRUE(eventually([&] { return client.asleep(); }));
  client.kill();
  daemon.resume();

  EXPECT_TRUE(has_clients(1));
  // A new connection is served after everything that was waiting.
  EXPECT_TRUE(daemon.connect().queue("mine", {.exclusive = true}).created());
}

TEST_F(ClientDeath, IsToldApartFromAnotherClientWithTheSamePid) {
  if (!can_unshare_pids()) {
    GTEST_SKIP() << "a PID namespace needs CAP_SYS_ADMIN";
  }
  // The namespace's first process dies with the `Child` that made it.
  const auto hold_as_init = [&](const Channel& test) {
    unshare_pids();
    if (::fork() == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      Consumer consumer = daemon.connect().queue("jobs").consumer();
      const Delivery held = consumer.receive();
      test.send(std::to_string(::getpid()));
      hang();
    }
    hang();
  };
  jobs.publish("first");
  jobs.publish("second");
  const Child first(hold_as_init);
  EXPECT_EQ(first.receive(), "1");
  Child second(hold_as_init);
  EXPECT_EQ(second.receive(), "1");

  second.kill();
  EXPECT_EQ(take(jobs), "second");
  EXPECT_TRUE(has_clients(2));
  EXPECT_EQ(jobs.stats().held, 1U);
}

TEST_F(ClientDeath, IsNotTheExitOfAForkedChild) {
  jobs.publish("held");
  std::optional<Queue> mine = mq.private_queue();
  Consumer consumer = jobs.consumer();
  Delivery held = consumer.receive();
  Publisher publisher = jobs.publisher();
  Loan loan = publisher.loan(1);

  Child([&] {
    EXPECT_ERROR(jobs.publish("inherited"), Errc::invalid_state, "fork");
    held = {};
    loan = {};
    publisher = {};
    consumer = {};
    mine.reset();
  }).join();

  EXPECT_EQ(mq.status().clients, 1U);
  EXPECT_EQ(mq.queues(mine->name()).size(), 1U);
  EXPECT_EQ(held.text(), "held");
  held.ack();
  loan.bytes()[0] = std::byte{'!'};
  std::move(loan).publish(1);
  EXPECT_EQ(take(consumer), "!");
  EXPECT_EQ(jobs.stats().requeued, 0U);
}

TEST_F(ClientDeath, IsSeenWhileAForkedChildLivesOn) {
  jobs.publish("held");
  Child parent([&](const Channel& test) {
    Consumer consumer = daemon.connect().queue("jobs").consumer();
    const Delivery held = consumer.receive();
    if (::fork() == 0) {
      test.send();
      test.send(test.receive());
      ::_exit(0);
    }
    hang();
  });
  parent.receive();
  parent.kill();

  EXPECT_EQ(take(jobs), "held");
  EXPECT_TRUE(has_clients(1));
  parent.send("still alive");
  EXPECT_EQ(parent.receive(), "still alive");
}

TEST_F(ClientDeath, IncludesAnExec) {
  jobs.publish("held");
  Child process([&](const Channel& test) {
    Consumer consumer = daemon.connect().queue("jobs").consumer();
    const Delivery held = consumer.receive();
    test.send();
    ::execlp("sleep", "sleep", "infinity", nullptr);
  });
  process.receive();
  EXPECT_EQ(take(jobs), "held");
  EXPECT_TRUE(process.running());
}

}  // namespace
}  // namespace warren::test
