#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <string>
#include <vector>

#include "crash/footprint.hpp"
#include "hazards/backlog.hpp"
#include "hazards/privilege.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

constexpr PublishOptions briefly{.timeout = 20ms};

long page_faults() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

using Memory = DaemonTest;

TEST_F(Memory, OfADrainedBurstGoesBackToTheSystem) {
  const Queue jobs = mq.queue("jobs", {.max_bytes = 64 * mebibyte});
  const Queue images = mq.queue("images", {.max_bytes = 64 * mebibyte});
  Consumer attached = jobs.consumer();
  jobs.publish("held throughout");
  const Delivery held = attached.receive();
  const std::size_t small = fill(jobs, 1000);
  const std::size_t large = fill(images, mebibyte);
  EXPECT_GT(bytes_under(daemon.dir()), 64 * mebibyte);

  EXPECT_EQ(drain(jobs), small);
  EXPECT_EQ(drain(images), large);
  EXPECT_TRUE(eventually([&] { return bytes_under(daemon.dir()) < 4 * mebibyte; }))
      << bytes_under(daemon.dir());
  EXPECT_LT(mq.status().memory_bytes, 4 * mebibyte);
  EXPECT_LT(jobs.stats().bytes, 2 * mebibyte);
  EXPECT_EQ(held.text(), "held throughout");
  EXPECT_GT(fill(jobs, 1000), small * 9 / 10);
}

TEST_F(Memory, ThatIsPreallocatedAndPreparedTakesNoPageFault) {
  constexpr std::size_t room = 16 * mebibyte;
  constexpr std::size_t size = 1000;
  constexpr std::size_t warm_up = 100;
  constexpr std::size_t burst = room / size / 2;
  constexpr int bursts = 6;
  const Queue jobs = mq.queue("jobs", {.max_bytes = room, .preallocate = true});
  EXPECT_GE(bytes_under(daemon.dir() / "queues"), room);

  // A fork has yet to fault in its own code and stack, which the warm-up does. The kernel may also
  // move a page at any time, so a handful of faults is allowed against the queue's 4,096 pages.
  const auto faults_in = [](const std::function<void(std::size_t)>& stream,
                            const std::function<void()>& between) {
    stream(warm_up);
    long faults = 0;
    for (int round = 0; round < bursts; ++round) {
      between();
      const long before = page_faults();
      stream(burst);
      faults += page_faults() - before;
    }
    between();
    return faults;
  };
  constexpr long handful = 8;

  Child producer([&](const Channel& test) {
    Publisher publisher = daemon.connect().queue("jobs").publisher();
    publisher.prepare();
    const std::string body(size, 'x');
    const auto publish = [&](std::size_t count) {
      for (; count > 0; --count) {
        publisher.publish(body);
      }
    };
    EXPECT_LE(faults_in(publish, [&] { test.send(), test.receive(); }), handful);
  });
  Consumer consumer = jobs.consumer();
  const auto consume = [&](std::size_t count) {
    for (; count > 0; --count) {
      Delivery delivery = consumer.try_receive();
      ASSERT_EQ(delivery.text().back(), 'x');
      delivery.ack();
    }
  };
  producer.receive();
  int round = 0;
  const auto await_burst = [&] {
    producer.send();
    if (round++ < bursts) {
      producer.receive();
    }
  };
  EXPECT_LE(faults_in(consume, await_burst), handful);
  producer.join();
}

TEST_F(Memory, IsLimitedByDefaultToAQuarterOfTheHosts) {
  const auto ram = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::getpagesize());
  EXPECT_GT(mq.status().memory_limit, 0U);
  EXPECT_LE(mq.status().memory_limit, ram / 4);
}

TEST(MemoryLimit, TurnsIntoBackPressureAcrossQueues) {
  constexpr std::size_t limit = 16 * mebibyte;
  const Daemon daemon({"--memory", "16MiB"});
  const Client mq = daemon.connect();
  EXPECT_EQ(mq.status().memory_limit, limit);
  const Queue first = mq.queue("first");
  const Queue second = mq.queue("second");
  const std::string body(100'000, 'x');

  const std::size_t accepted = fill(first, 1000);
  EXPECT_GT(accepted * 1000, limit / 2);
  fill(second, body.size());
  EXPECT_ERROR(second.publish(body, briefly), Errc::full, "second", "--memory");
  EXPECT_LE(bytes_under(daemon.dir() / "queues"), limit + mebibyte);
  EXPECT_ERROR(mq.queue("third", {.max_bytes = limit, .preallocate = true}), Errc::full,
               "--memory");

  EXPECT_EQ(drain(first), accepted);
  EXPECT_EQ(second.publish(body), 1U);
}

TEST(MemoryLimit, LetsDeadLettersThatFillItMoveOn) {
  for (const std::size_t size : {1000, 100'000, 3'000'000}) {
    const Daemon daemon({"--memory", "16MiB"});
    const Client mq = daemon.connect();
    const Queue jobs = mq.queue("jobs");
    mq.queue("second", {.ttl = 1ms, .dead_letter = "jobs"});
    const Queue first = mq.queue("first", {.dead_letter = "second"});
    const std::size_t accepted = fill(first, size);
    for (Consumer rejecting = first.consumer(); Delivery message = rejecting.try_receive();) {
      message.reject();
    }
    ASSERT_TRUE(eventually([&] { return jobs.stats().ready != 0; })) << size;
    EXPECT_LE(mq.status().memory_bytes, 20 * mebibyte + 2 * size);

    Consumer consumer = jobs.consumer();
    for (std::size_t taken = 0; taken < accepted; ++taken) {
      ASSERT_EQ(take(consumer).size(), size);
    }
  }
}

TEST(MemoryLimit, DropsNothingBelowTheCapOfAQueueThatIsOtherwiseUnbounded) {
  const Daemon daemon({"--memory", "16MiB"});
  const Client mq = daemon.connect();
  const Queue capped = mq.queue("capped", {.overflow = Overflow::drop_oldest,
                                           .max_bytes = std::size_t{64} << 30,
                                           .max_messages = 1000});
  const std::string body(100'000, 'x');
  capped.publish(body);
  fill(mq.queue("other"), body.size());
  const auto publish_up_to_the_cap = [&] {
    for (int sent = 1; sent < 1000; ++sent) {
      capped.publish(body, briefly);
    }
  };
  EXPECT_ERROR(publish_up_to_the_cap(), Errc::full, "capped", "--memory");
  EXPECT_EQ(capped.stats().dropped, 0U);
}

class SmallTmpfs : public ::testing::Test {
 public:
  static constexpr std::size_t tmpfs_bytes = 64 * mebibyte;

  void SetUp() override {
    if (!can_mount_tmpfs()) {
      GTEST_SKIP() << "a private tmpfs needs CAP_SYS_ADMIN";
    }
  }

  // A SIGBUS would end the child, or the daemon, and either fails the test.
  static void on_it(const std::function<void(Daemon&, const Client&)>& body) {
    Child([&] {
      mount_private_tmpfs(tmpfs_bytes);
      Daemon daemon;
      body(daemon, daemon.connect());
      EXPECT_EQ(daemon.terminate(), 0);
    }).join();
  }

  static void take_all_room(const std::filesystem::path& file) {
    std::ofstream(file) << std::string(tmpfs_bytes, 'x');
    ASSERT_EQ(std::filesystem::space(file).available, 0U);
  }
};

TEST_F(SmallTmpfs, RefusesWhatALargerQueueCannotHoldUntilItDrains) {
  on_it([](Daemon& /*daemon*/, const Client& mq) {
    EXPECT_LE(mq.status().memory_limit, tmpfs_bytes);
    const Queue jobs = mq.queue("jobs", {.max_bytes = 256 * mebibyte});
    const std::size_t accepted = fill(jobs, 1000);
    EXPECT_GT(accepted * 1000, tmpfs_bytes / 2);
    EXPECT_ERROR(jobs.publish(std::string(mebibyte, 'x'), briefly), Errc::full, "jobs", "tmpfs");

    EXPECT_EQ(drain(jobs), accepted);
    EXPECT_EQ(jobs.publish(std::string(mebibyte, 'x')), 1U);
  });
}

TEST_F(SmallTmpfs, ThatAnotherProgramFillsSignalsNobody) {
  on_it([](Daemon& daemon, const Client& mq) {
    const Queue jobs = mq.queue("jobs");
    const Queue unused = mq.queue("unused");
    const Exchange topic = mq.topic("topic");
    const Fanout both = mq.fanout("both");
    const std::array subscriptions{both.subscribe(), both.subscribe()};
    Publisher sharer = both.publisher();
    jobs.publish("before");
    take_all_room(daemon.scratch() / "hog");

    EXPECT_FALSE(sharer.try_loan(mebibyte));
    EXPECT_EQ(entries_in(daemon.dir() / "loans"), 0U);
    const std::size_t accepted = fill(jobs, 1000) + 1;
    EXPECT_ERROR(jobs.publish(std::string(mebibyte, 'x'), briefly), Errc::full, "jobs", "tmpfs");
    EXPECT_ERROR(mq.queue("another"), Errc::full, "tmpfs");
    EXPECT_ERROR(daemon.connect(), Errc::full, "tmpfs");
    EXPECT_EQ(unused.stats().ready, 0U);
    EXPECT_EQ(topic.publish("no.such.key", "x"), 0U);
    // Each of these takes room sooner or later.
    const auto bind_on_and_on = [&] {
      for (int key = 0;; ++key) {
        jobs.bind(topic, std::to_string(key));
      }
    };
    EXPECT_ERROR(bind_on_and_on(), Errc::full, "tmpfs");
    const auto join_on_and_on = [&] {
      for (std::vector<Consumer> consumers;;) {
        consumers.emplace_back(unused.consumer()).receive(1us);
      }
    };
    EXPECT_ERROR(join_on_and_on(), Errc::full, "tmpfs");
    const std::size_t bindings = mq.bindings().size();

    std::filesystem::remove(daemon.scratch() / "hog");
    EXPECT_EQ(drain(jobs), accepted);
    daemon.restart();
    EXPECT_EQ(daemon.connect().queue("another").publish("after"), 1U);
    EXPECT_EQ(mq.bindings().size(), bindings);
  });
}

TEST_F(SmallTmpfs, ThatIsFullStillLetsANewDaemonAdoptAndClientsDrain) {
  on_it([](Daemon& daemon, const Client& mq) {
    const Queue jobs = mq.queue("jobs").bind(mq.topic("topic"), "#");
    Consumer consumer = jobs.consumer();
    jobs.publish("before");
    take_all_room(daemon.scratch() / "hog");
    daemon.restart();
    EXPECT_EQ(mq.status().queues, 1U);
    EXPECT_EQ(take(consumer), "before");
    EXPECT_ERROR(jobs.bind(mq.topic("topic"), "new"), Errc::full, "tmpfs");
    jobs.remove();

    std::filesystem::remove(daemon.scratch() / "hog");
    const Queue after = mq.topic("topic").subscribe("#");
    EXPECT_EQ(mq.topic("topic").publish("key", "after"), 1U);
  });
}

}  // namespace
}  // namespace warren::test
