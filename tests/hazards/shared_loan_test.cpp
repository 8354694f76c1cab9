#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <list>
#include <optional>
#include <string>

#include "crash/footprint.hpp"
#include "hazards/backlog.hpp"
#include "hazards/holder.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

namespace fs = std::filesystem;

// The file and the offset in it that this process has at `address`.
std::string backing_of(const void* address) {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  for (const MappedRange& range : mappings_of(::getpid())) {
    if (range.begin <= at && at < range.end) {
      return range.path + "+" + std::to_string(range.offset + at - range.begin);
    }
  }
  return "nothing";
}

class SharedLoan : public DaemonTest {
 public:
  static constexpr std::size_t threshold = 32 << 10;

  std::size_t buffer_files() const { return entries_in(daemon.dir() / "loans"); }

  // A file that has lost its name keeps its memory while anybody maps it, which a descriptor shows.
  void watch_buffers() {
    for (const auto& entry : fs::directory_iterator(daemon.dir() / "loans")) {
      watched_.emplace_back(std::fopen(entry.path().c_str(), "re"), std::fclose);
    }
    ASSERT_GE(watched_bytes(), mebibyte);
  }

  void expect_buffers_to_go() const {
    // Each keeps the page of its header.
    const auto headers = watched_.size() * static_cast<std::size_t>(::getpagesize());
    EXPECT_TRUE(eventually([&] { return buffer_files() == 0; }));
    EXPECT_LE(watched_bytes(), headers);
    EXPECT_LT(mq.status().memory_bytes, mebibyte);
  }

  Fanout frames = mq.fanout("frames");
  Queue left = mq.queue("left").bind(frames);
  Queue right = mq.queue("right").bind(frames);
  Publisher publisher = frames.publisher();

 private:
  std::size_t watched_bytes() const {
    std::size_t bytes = 0;
    for (const auto& file : watched_) {
      struct stat status{};
      ::fstat(::fileno(file.get()), &status);
      bytes += static_cast<std::size_t>(status.st_blocks) * S_BLKSIZE;
    }
    return bytes;
  }

  std::list<std::unique_ptr<std::FILE, int (*)(std::FILE*)>> watched_;
};

TEST_F(SharedLoan, IsReadWhereItWasWrittenByEveryQueuesConsumer) {
  for (const std::size_t size : {threshold, threshold + 1, 8 * mebibyte}) {
    Loan loan = publisher.loan(size);
    const std::string written_at = backing_of(loan.bytes().data());
    std::ranges::fill(loan.bytes(), std::byte{'x'});
    EXPECT_EQ(std::move(loan).publish(), 2U);
    EXPECT_LT(bytes_under(daemon.dir() / "queues"), mebibyte);
    for (const char* name : {"left", "right"}) {
      Child([&] {
        Consumer consumer = daemon.connect().queue(name).consumer();
        Delivery delivery = consumer.receive(patience);
        EXPECT_EQ(backing_of(delivery.bytes().data()), written_at);
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(delivery.bytes().data()) % 64, 0U);
        EXPECT_TRUE(delivery.text() == std::string(size, 'x'));
        delivery.ack();
      }).join();
    }
  }
}

TEST_F(SharedLoan, IsCopiedIfItIsSmallOrLittleOfItIsUsed) {
  publish_loan(publisher, std::string(threshold - 1, 's'));
  EXPECT_EQ(buffer_files(), 0U);
  Loan loan = publisher.loan(mebibyte);
  loan.bytes()[0] = std::byte{'!'};
  std::move(loan).publish(1);
  publish_loan(publisher, std::string(mebibyte, 'l'));
  EXPECT_EQ(buffer_files(), 1U);
  for (const Queue& queue : {left, right}) {
    EXPECT_TRUE(take(queue) == std::string(threshold - 1, 's'));
    EXPECT_EQ(take(queue), "!");
    EXPECT_TRUE(take(queue) == std::string(mebibyte, 'l'));
  }
}

TEST_F(SharedLoan, HasItsBufferReusedOnceEveryQueueIsDoneWithIt) {
  publish_loan(publisher, std::string(threshold, '-'));
  EXPECT_EQ(drain(left), 1U);
  Consumer consumer = right.consumer();
  const Delivery held = consumer.receive();
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    const std::string body(threshold, letter);
    publish_loan(publisher, body);
    EXPECT_TRUE(take(left) == body && take(consumer) == body);
    EXPECT_LE(buffer_files(), 2U);
  }
  EXPECT_TRUE(held.text() == std::string(threshold, '-'));
}

TEST_F(SharedLoan, InABacklogLongerThanItsPublishersBuffersArrivesInOrder) {
  constexpr int backlog = 300;
  const auto body = [](int number) { return std::to_string(number) + std::string(threshold, 'x'); };
  for (int number = 0; number < backlog; ++number) {
    publish_loan(publisher, body(number));
  }
  EXPECT_LT(buffer_files(), std::size_t{backlog});
  for (const Queue& queue : {left, right}) {
    Consumer consumer = queue.consumer();
    for (int number = 0; number < backlog; ++number) {
      ASSERT_TRUE(take(consumer) == body(number)) << number;
    }
  }
}

TEST_F(SharedLoan, CountsAgainstEachQueuesMaxBytes) {
  const Queue small = mq.queue("small", {.overflow = Overflow::reject, .max_bytes = mebibyte});
  small.bind(frames);
  const std::string body(mebibyte * 2 / 3, 'x');
  EXPECT_EQ(publish_loan(publisher, body), 3U);
  EXPECT_ERROR(publish_loan(publisher, body), Errc::full, "small", "max_bytes");
  EXPECT_EQ(drain(small), 1U);
  EXPECT_EQ(publish_loan(publisher, body), 3U);
  EXPECT_EQ(drain(left), 2U);
}

TEST_F(SharedLoan, GivesItsMemoryBackThoughEverybodyStaysAttached) {
  const std::string body(4 * mebibyte, 'x');
  Consumer consumer = mq.consumer({left, right});
  publish_loan(publisher, body);
  watch_buffers();
  EXPECT_GE(mq.status().memory_bytes, body.size());
  EXPECT_LT(mq.status().memory_bytes, 2 * body.size());
  EXPECT_TRUE(take(consumer) == body && take(consumer) == body);
  expect_buffers_to_go();

  publish_loan(publisher, body);
  EXPECT_TRUE(take(consumer) == body && take(consumer) == body);
}

TEST_F(SharedLoan, OutlivesItsPublisherAConsumerAndTheDaemonAndThenGoes) {
  const std::string body(4 * mebibyte, 'x');
  Child dying([&](const Channel& test) {
    Publisher own = daemon.connect().fanout("frames").publisher();
    publish_loan(own, body);
    const Loan unpublished = own.loan(body.size());
    test.send();
    hang();
  });
  dying.receive();
  watch_buffers();
  Holder holder(daemon, "right");
  daemon.kill();
  dying.kill();
  holder.kill();
  Consumer consumer = mq.consumer({left, right});
  EXPECT_TRUE(take(consumer) == body);

  daemon.start();
  EXPECT_TRUE(eventually([&] { return buffer_files() == 1; }));
  EXPECT_TRUE(take(consumer) == body);
  expect_buffers_to_go();
}

TEST_F(SharedLoan, GivesItsMemoryBackWhenItsQueuesAreDeletedUnderAnIdlePublisher) {
  for (int count = 0; count < 4; ++count) {
    publish_loan(publisher, std::string(mebibyte, 'x'));
  }
  watch_buffers();
  left.remove();
  right.remove();
  expect_buffers_to_go();
}

TEST_F(SharedLoan, StaysWholeForItsHolderWhenItsQueuesAreDeleted) {
  const std::string body(mebibyte, 'x');
  publish_loan(publisher, body);
  Consumer consumer = right.consumer();
  const Delivery held = consumer.receive();
  left.remove();
  right.remove();
  EXPECT_TRUE(eventually([&] { return buffer_files() == 0; }));

  const std::array later{frames.subscribe(), frames.subscribe()};
  EXPECT_EQ(publish_loan(publisher, std::string(mebibyte, 'y')), later.size());
  EXPECT_TRUE(held.text() == body);
}

}  // namespace
}  // namespace warren::test
