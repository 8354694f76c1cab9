// Once warm, publishing, routing, receiving and acking make no system call and allocate nothing.

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <new>

#include "api/processes_test.hpp"
#include "api/seal.hpp"

namespace warren::test {
namespace {

using Body = std::array<std::uint64_t, 4>;

constexpr std::uint64_t million = 1'000'000;
constexpr std::array<std::string_view, 4> keys{"eu.fr.trade", "eu.de.trade", "us.ny.quote", "eu"};

std::string_view key_of(std::uint64_t number) { return keys.at(number % keys.size()); }

/// Acks `delivery`, and says whether it was message `number`.
bool settle(Delivery delivery, std::uint64_t number) {
  const bool right = delivery && delivery.as<Body>()[0] == number;
  if (right) {
    delivery.ack();
  }
  return right;
}

class FastPath : public ProcessesTest {
 public:
  Queue declare(const QueueOptions& options) const {
    const auto ticks = mq.topic("ticks");
    return mq.queue("all", options).bind(ticks, "eu.#").bind(ticks, "*.*.quote");
  }

  /// The status of a process that warms up, and then sends itself `count` messages with `send`.
  int loop_back(std::uint64_t count,
                const std::function<void(const Exchange&, Publisher&, const Body&)>& send) const {
    declare({});
    return spawn([&](const Client& own, const Channel&) {
             const auto ticks = own.topic("ticks");
             auto publisher = ticks.publisher("eu");
             auto consumer = own.queue("all").consumer();
             publisher.prepare();
             const auto pass = [&](std::uint64_t messages) {
               bool right = true;
               for (Body body{}; right && body[0] < messages; ++body[0]) {
                 send(ticks, publisher, body);
                 right = settle(consumer.try_receive(), body[0]);
               }
               return right;
             };
             ASSERT_TRUE(pass(50'000));
             run_sealed([&] { return pass(count); });
           })
        .wait();
  }
};

TEST_F(FastPath, AMillionMessagesCrossBetweenProcessesWhileTheDaemonIsStopped) {
  // The producer stays within a window of the consumer, and the warm-up lays down a longer
  // backlog than that, so the queue need not grow.
  constexpr std::uint64_t window = 16'384;
  constexpr std::uint64_t warm_up = 4 * window;
  void* const page = ::mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  auto& acked = *new (page) std::atomic<std::uint64_t>(0);
  const auto queue = declare({});

  auto producer = spawn([&](const Client& own, const Channel& parent) {
    auto publisher = own.topic("ticks").publisher("eu");
    publisher.prepare();
    parent.send();
    parent.receive();
    Body body{};
    for (; body[0] < warm_up; ++body[0]) {
      publisher.publish(key_of(body[0]), bytes_of(body));
    }
    parent.send();
    run_sealed([&] {
      while (body[0] < warm_up + million) {
        if (body[0] < acked + window) {
          body[0] += publisher.publish(key_of(body[0]), bytes_of(body));
        }
      }
      return true;
    });
  });
  auto reader = spawn([&](const Client& own, const Channel& parent) {
    auto consumer = own.queue("all").consumer({.wait = Wait::spin});
    const auto read_to = [&](std::uint64_t end) {
      while (acked < end && settle(consumer.receive(), acked)) {
        ++acked;
      }
      return acked == end;
    };
    parent.send();
    parent.receive();
    ASSERT_TRUE(read_to(window));
    run_sealed([&] { return read_to(warm_up + million); });
  });
  producer.receive();
  reader.receive();
  daemon.suspend();
  producer.send();
  producer.receive();
  reader.send();
  EXPECT_TRUE(eventually([&] { return !reader.running(); }, 3 * patience));
  producer.join();
  reader.join();
  EXPECT_EQ(queue.stats().acked, warm_up + million);
  ::munmap(page, sizeof acked);
}

TEST_F(FastPath, APlainPublishWithPropertiesIsOnIt) {
  EXPECT_EQ(loop_back(million,
                      [](const Exchange& ticks, Publisher&, const Body& body) {
                        ticks.publish(key_of(body[0]), bytes_of(body),
                                      {.content_type = "tick", .headers = {{"venue", "x"}}});
                      }),
            0);
}

TEST_F(FastPath, AnOfferWithTypedHeadersAndMoreKeysIsOnIt) {
  EXPECT_EQ(loop_back(100'000,
                      [](const Exchange&, Publisher& publisher, const Body& body) {
                        const std::array<std::string_view, 1> more{"other"};
                        publisher.offer(key_of(body[0]), bytes_of(body),
                                        {.headers = {{"size", "42", HeaderType::int32}},
                                         .priority = 1,
                                         .more_keys = more});
                      }),
            0);
}

TEST_F(FastPath, ALoanIsOnIt) {
  EXPECT_EQ(loop_back(100'000,
                      [](const Exchange&, Publisher& publisher, const Body& body) {
                        lend(publisher, {reinterpret_cast<const char*>(&body), sizeof body});
                      }),
            0);
}

TEST_F(FastPath, APreallocatedQueueNeedsNoWarmUpBeyondPrepare) {
  declare({.max_bytes = 8 * mib, .preallocate = true});
  elsewhere([](const Client& own) {
    auto publisher = own.topic("ticks").publisher("eu");
    publisher.prepare();
    run_sealed([&] {
      for (Body body{}; body[0] < 50'000; ++body[0]) {
        publisher.publish(bytes_of(body));
      }
      return true;
    });
  });
  EXPECT_EQ(mq.queue("all").stats().ready, 50'000U);
}

TEST_F(FastPath, TheSealCatchesASystemCall) {
  // A new queue has to grow to hold this.
  const auto body = noise(mib);
  auto child = spawn([&](const Client& own, const Channel&) {
    auto publisher = own.queue("new").publisher();
    run_sealed([&] { return publisher.try_publish(body) == Errc::ok; });
  });
  EXPECT_EQ(child.wait(), made_a_system_call);
}

TEST_F(FastPath, TheSealCatchesAnAllocation) {
  Child child([] { run_sealed([] { return !noise(100).empty(); }); });
  EXPECT_EQ(child.wait(), allocated);
}

}  // namespace
}  // namespace warren::test
