#include <poll.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <list>
#include <random>

#include "crash/footprint.hpp"
#include "crash/shared_memory.hpp"
#include "hazards/long_wait.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

enum class Doorbell : std::uint8_t { futex, descriptor };

Delivery receive_by(Doorbell doorbell, Consumer& consumer) {
  if (doorbell == Doorbell::futex) {
    return consumer.receive();
  }
  pollfd entry{.fd = consumer.fd(), .events = POLLIN, .revents = 0};
  for (;; ::poll(&entry, 1, -1)) {
    if (Delivery delivery = consumer.try_receive()) {
      return delivery;
    }
  }
}

// Unlike a sleep, this can be as short as the windows round a consumer's going to sleep.
void spin_for(std::chrono::nanoseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) {
  }
}

class Sleepers : public DaemonTest, public ::testing::WithParamInterface<Doorbell> {
 public:
  // Starts a process that acks all that it gets, and returns once it sleeps.
  Child& add_sleeper() {
    Child& sleeper = sleepers.emplace_back([&](const Channel& test) {
      Consumer consumer = daemon.connect().queue("jobs").consumer();
      EXPECT_FALSE(consumer.try_receive());
      test.send();
      for (;; ++acked[0]) {
        receive_by(GetParam(), consumer).ack();
      }
    });
    sleeper.receive();
    EXPECT_TRUE(eventually([&] { return sleeper.asleep(); }));
    return sleeper;
  }

  bool has_acked(std::uint64_t count) const {
    return eventually([&] { return jobs.stats().acked == count; });
  }

  Queue jobs = mq.queue("jobs");
  Shared<std::atomic<std::uint64_t>> acked;
  std::list<Child> sleepers;
};

INSTANTIATE_TEST_SUITE_P(On, Sleepers, ::testing::Values(Doorbell::futex, Doorbell::descriptor),
                         [](const auto& doorbell) {
                           return doorbell.param == Doorbell::futex ? "Futex" : "Descriptor";
                         });

TEST_P(Sleepers, KilledInTheirSleepLeaveTheMessageToASurvivor) {
  Child& first = add_sleeper();
  add_sleeper();
  // With the daemon stopped, the dead sleeper is still the first in line at the publish.
  daemon.suspend();
  first.kill();
  jobs.publish("job");
  daemon.resume();
  EXPECT_TRUE(has_acked(1));
}

TEST_P(Sleepers, KilledJustAfterTheirWakeUpLeaveTheMessageToASurvivor) {
  add_sleeper();
  for (std::uint64_t count = 1; count <= 50; ++count) {
    add_sleeper();
    jobs.publish("job");
    sleepers.pop_front();
    ASSERT_TRUE(has_acked(count));
  }
}

TEST_P(Sleepers, StoppedInTheirSleepDoNotStrandTheMessage) {
  Child& first = add_sleeper();
  Child& second = add_sleeper();
  add_sleeper();
  first.suspend();
  second.suspend();
  for (std::uint64_t count = 1; count <= 3; ++count) {
    jobs.publish("job");
    ASSERT_TRUE(has_acked(count));
  }
}

TEST_P(Sleepers, StoppedJustAfterTheirWakeUpDoNotStrandTheMessage) {
  add_sleeper();
  for (std::uint64_t count = 1; count <= 10; ++count) {
    add_sleeper();
    jobs.publish("job");
    sleepers.front().suspend();
    ASSERT_TRUE(eventually([&] { return jobs.stats().ready == 0; }));
    sleepers.pop_front();
    ASSERT_TRUE(has_acked(count));
  }
}

// The daemon is stopped, so that its ringing cannot make up for a lost wake-up.
TEST_P(Sleepers, MissNoMessageAmongBurstsAndSilences) {
  add_sleeper();
  Publisher publisher = jobs.publisher();
  daemon.suspend();
  std::minstd_rand dice(1);
  const auto end = std::chrono::steady_clock::now() + (exhaustive() ? 60s : 2s);
  for (std::uint64_t sent = 0; std::chrono::steady_clock::now() < end;) {
    const bool kept = dice() % 2 == 0;
    for (auto burst = dice() % 8 == 0 ? 1 + dice() % 20 : 1; burst > 0; --burst, ++sent) {
      kept ? publisher.publish("job") : jobs.publish("job");
    }
    for (const auto soon = std::chrono::steady_clock::now() + 200us;
         acked[0] != sent && std::chrono::steady_clock::now() < soon;) {
    }
    ASSERT_TRUE(eventually([&] { return acked[0] == sent; })) << "after " << sent << " messages";
    spin_for(std::chrono::nanoseconds(dice() % (1U << dice() % 18)));
  }
}

TEST_P(Sleepers, ByTheHundredAndTheirDaemonNeverWake) {
  for (int count = 0; count < 100; ++count) {
    add_sleeper();
  }
  for (int count = 0; count < 100; ++count) {
    jobs.publish("job");
  }
  ASSERT_TRUE(has_acked(100));
  const auto switches = [&] {
    std::size_t sum = context_switches(daemon.process().pid());
    for (const Child& sleeper : sleepers) {
      sum += context_switches(sleeper.pid());
    }
    return sum;
  };

  // The daemon may first tidy up after the traffic, but anything periodic spoils every attempt.
  bool silent = false;
  for (int attempt = 0; attempt < 10 && !silent; ++attempt) {
    const std::size_t before = switches();
    wait_a_long_time();
    silent = switches() == before;
  }
  EXPECT_TRUE(silent);
  EXPECT_TRUE(std::ranges::all_of(sleepers, &Child::asleep) && daemon.process().asleep());
}

}  // namespace
}  // namespace warren::test
