#include <sys/time.h>

#include <atomic>
#include <csignal>
#include <string>
#include <tuple>
#include <vector>

#include "hazards/backlog.hpp"
#include "hazards/timed_waits.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

std::atomic<int> signals_handled;
const Client* client_to_stop = nullptr;

// Without SA_RESTART, so that each signal interrupts the system call under way.
void handle(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  ASSERT_EQ(::sigaction(number, &action, nullptr), 0);
}

// For each signal, its handler, its flags and whether it is blocked.
std::vector<std::tuple<void (*)(int), int, int>> dispositions() {
  sigset_t blocked;
  ::pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  std::vector<std::tuple<void (*)(int), int, int>> all;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    all.emplace_back(action.sa_handler, action.sa_flags, ::sigismember(&blocked, number));
  }
  return all;
}

using Signals = DaemonTest;

TEST_F(Signals, ByTheThousandNeitherShortenNorExtendAWait) {
  Child([&] {
    handle(SIGALRM, [](int) { ++signals_handled; });
    constexpr timeval millisecond{.tv_sec = 0, .tv_usec = 1000};
    constexpr itimerval timer{.it_interval = millisecond, .it_value = millisecond};
    ASSERT_EQ(::setitimer(ITIMER_REAL, &timer, nullptr), 0);
    expect_timed_waits_to_hold(daemon.dir());
    EXPECT_GT(signals_handled, 10);
  }).join();
}

TEST_F(Signals, MayStopAClientFromTheirHandler) {
  const std::vector<std::function<void(const Client&)>> waits{
      [](const Client& own) { EXPECT_FALSE(own.queue("jobs").consumer().receive()); },
      [](const Client& own) {
        own.queue("jobs").consume([](Delivery& /*delivery*/) {});
        own.run();
      },
      [](const Client& own) {
        own.queue("jobs").consume({.concurrency = 3}, [](Delivery& /*delivery*/) {});
        own.run();
      }};
  const Queue jobs = mq.queue("jobs");
  for (const auto& wait : waits) {
    Child waiter([&] {
      const Client own = daemon.connect();
      client_to_stop = &own;
      handle(SIGTERM, [](int) { client_to_stop->stop(); });
      wait(own);
      EXPECT_TRUE(own.stopped());
    });
    ASSERT_TRUE(eventually([&] { return jobs.stats().consumers > 0 && waiter.asleep(); }));
    waiter.signal(SIGTERM);
    waiter.join();
    ASSERT_TRUE(eventually([&] { return jobs.stats().consumers == 0; }));
  }
}

// Writing to a dead daemon's socket or a dead sleeper's FIFO is where SIGPIPE would come from.
TEST(SignalDispositions, AreNeverChangedOrNeeded) {
  Child([] {
    handle(SIGPIPE, SIG_DFL);
    const auto before = dispositions();
    Daemon daemon;
    const Client mq = daemon.connect();
    const Queue jobs = mq.queue("jobs");
    Child sleeper([&](const Channel& test) {
      Consumer consumer = daemon.connect().queue("jobs").consumer();
      consumer.fd();
      for (;; test.receive()) {
        consumer.try_receive();
        test.send();
      }
    });
    sleeper.receive();
    jobs.publish("rings the living");
    EXPECT_EQ(take(jobs), "rings the living");
    sleeper.send();
    sleeper.receive();

    daemon.kill();
    sleeper.kill();
    jobs.publish("rings the dead");
    jobs.publish(std::string(1 << 20, 'x'));
    daemon.start();
    EXPECT_EQ(take(mq.queue("jobs")), "rings the dead");
    EXPECT_EQ(dispositions(), before);
  }).join();
}

}  // namespace
}  // namespace warren::test
