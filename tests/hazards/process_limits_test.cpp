#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <string>
#include <vector>

#include "crash/footprint.hpp"
#include "hazards/backlog.hpp"
#include "hazards/privilege.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

// Only the soft limit, which may be raised again.
void limit(int resource, rlim_t value) {
  rlimit limits{};
  ::getrlimit(static_cast<__rlimit_resource>(resource), &limits);
  limits.rlim_cur = std::min(value, limits.rlim_max);
  ASSERT_EQ(::setrlimit(static_cast<__rlimit_resource>(resource), &limits), 0);
}

std::size_t address_space() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * static_cast<std::size_t>(::getpagesize());
}

TEST(FewDescriptors, AreEnoughForThousandsOfQueues) {
  Child([] {
    constexpr rlimit descriptors{.rlim_cur = 1024, .rlim_max = 1024};
    ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &descriptors), 0);
    Daemon daemon;
    const Client mq = daemon.connect();
    const Fanout all = mq.fanout("all");
    std::vector<Queue> queues;
    while (queues.size() < 5000) {
      queues.push_back(mq.queue(std::to_string(queues.size())).bind(all));
    }
    daemon.restart();
    EXPECT_EQ(mq.status().queues, queues.size());

    EXPECT_EQ(all.publish("hello"), queues.size());
    Consumer consumer = mq.consumer(queues);
    for (std::size_t count = 0; count < queues.size(); ++count) {
      ASSERT_EQ(take(consumer), "hello");
    }
    EXPECT_FALSE(consumer.try_receive());
  }).join();
}

// The exchange reaches a queue that this client has mapped, and one that it has not.
class ProcessLimit : public DaemonTest {
 public:
  Queue mapped = mq.queue("mapped").bind(mq.fanout("all"));
  Queue unmapped = mq.queue("unmapped").bind(mq.fanout("all"));

  void expect_refusal_without(int resource, Errc code, const std::function<rlim_t()>& value) const {
    Child([&] {
      const Client own = daemon.connect();
      const Queue attached = own.queue("mapped");
      const Fanout all = own.fanout("all");
      attached.publish("before");
      limit(resource, value());
      EXPECT_ERROR(all.publish("refused"), code, "ulimit");
      EXPECT_EQ(all.publisher().try_publish("refused"), code);
      attached.publish("meanwhile");
      limit(resource, RLIM_INFINITY);
      EXPECT_EQ(all.publish("after"), 2U);
    }).join();
    for (const char* body : {"before", "meanwhile", "after"}) {
      EXPECT_EQ(take(mapped), body);
    }
    EXPECT_EQ(take(unmapped), "after");
  }
};

TEST_F(ProcessLimit, OnAddressSpaceRefusesAWholeFanOut) {
  expect_refusal_without(RLIMIT_AS, Errc::system, [] { return address_space() + 16 * mebibyte; });
}

TEST_F(ProcessLimit, OnDescriptorsRefusesAWholeFanOut) {
  expect_refusal_without(RLIMIT_NOFILE, Errc::limit, [] { return 0; });
}

TEST(LockedMemory, DoesNotCommitAQueuesWholeFile) {
  if (Child([] { ::_exit(::mlockall(MCL_CURRENT) == 0 && ::geteuid() == 0 ? 0 : 1); }).wait() !=
      0) {
    GTEST_SKIP() << "locking all of a process's memory needs CAP_IPC_LOCK";
  }
  const Daemon daemon;
  Child([&] {
    ASSERT_EQ(::mlockall(MCL_CURRENT | MCL_FUTURE), 0);
    const Queue jobs = daemon.connect().queue("jobs");
    jobs.publish("locked");
    EXPECT_EQ(take(jobs), "locked");
    EXPECT_LT(bytes_under(daemon.dir()), 8 * mebibyte);
  }).join();
}

TEST(LockedMemory, UnderALowLimitWorksOrIsRefused) {
  const Daemon daemon;
  const Queue jobs = daemon.connect().queue("jobs");
  Child client([&](const Channel& test) {
    drop_capabilities();
    limit(RLIMIT_MEMLOCK, 64 << 10);
    const Client own = daemon.connect();
    own.queue("jobs").publish("unlocked");
    limit(RLIMIT_MEMLOCK, 4 * mebibyte);
    ASSERT_EQ(::mlockall(MCL_FUTURE), 0);
    try {
      daemon.connect().queue("jobs").publish("locked");
      test.send("2");
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Errc::system) << error.what();
      test.send("1");
    }
  });
  const std::string accepted = client.receive();
  client.join();
  EXPECT_EQ(std::to_string(drain(jobs)), accepted);
}

}  // namespace
}  // namespace warren::test
