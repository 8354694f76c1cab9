#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "client/protocol.hpp"
#include "crash/exhaustive.hpp"
#include "crash/footprint.hpp"
#include "hazards/backlog.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

// The words that are in use in the writable mappings of the broker's files that this process has
// made since it had those `before`.
std::vector<std::uint64_t*> words_in_use(const std::filesystem::path& dir,
                                         const std::vector<MappedRange>& before) {
  const auto page = static_cast<std::size_t>(::getpagesize());
  std::vector<std::uint64_t*> words;
  for (const MappedRange& range : mappings_of(::getpid())) {
    if (!range.writable || !range.path.starts_with(dir.native()) ||
        std::ranges::count(before, range) != 0) {
      continue;
    }
    auto* begin = reinterpret_cast<void*>(range.begin);  // NOLINT(performance-no-int-to-ptr)
    const std::size_t bytes = range.end - range.begin;
    std::vector<unsigned char> resident(bytes / page);
    EXPECT_EQ(::mincore(begin, bytes, resident.data()), 0);
    for (std::size_t index = 0; index < resident.size(); ++index) {
      auto* first = static_cast<std::uint64_t*>(begin) + index * page / sizeof(std::uint64_t);
      for (auto* word = first; resident[index] != 0 && word < first + page / sizeof *word; ++word) {
        if (*word != 0) {
          words.insert(words.end(), {word, word == first ? word : word - 1});
        }
      }
    }
  }
  return words;
}

// A connection to the test's own daemon that does not go through the library.
class RawConnection {
 public:
  explicit RawConnection(const Daemon& daemon) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    (daemon.dir() / "control").string().copy(address.sun_path, sizeof address.sun_path - 1);
    EXPECT_EQ(::connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  }
  RawConnection(const RawConnection&) = delete;
  RawConnection& operator=(const RawConnection&) = delete;
  ~RawConnection() { ::close(socket_); }

  bool try_send(std::string_view bytes) const {
    return ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT) ==
           std::ssize(bytes);
  }

 private:
  int socket_ = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

class BuggyClient : public DaemonTest {
 public:
  BuggyClient() {
    bystander.emplace([&](const Channel& test) {
      const Client own = daemon.connect();
      own.queue("echo").serve(
          [](Delivery& request) { return std::to_string(request.text().size()); });
      test.send();
      own.run();
    });
    bystander->receive();
  }

  // This takes the daemon, a sleeper's doorbell, and memory that another queue does not have yet.
  void expect_all_else_to_go_on() {
    const Queue fresh = daemon.connect().topic("healthy").subscribe("#");
    EXPECT_EQ(mq.exchange("healthy").publish("key", std::string(100'000, 'x')), 1U);
    EXPECT_EQ(take(fresh).size(), 100'000U);
    ASSERT_TRUE(eventually([&] { return bystander->asleep(); }));
    EXPECT_EQ(mq.queue("echo").call("four"), "4");
    EXPECT_TRUE(daemon.process().running());
  }

  std::optional<Child> bystander;
};

TEST_F(BuggyClient, ThatOverwritesItsMappingsRuinsOnlyItsOwnQueues) {
  for (unsigned seed = 1; seed <= (exhaustive() ? 5000U : 150U) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Queue ruined = mq.queue("ruined", {.max_bytes = mebibyte}).bind(mq.fanout("both"));
    Child buggy([&](const Channel& test) {
      const auto inherited = mappings_of(::getpid());
      const Client own = daemon.connect();
      const Queue queue = own.queue("ruined");
      const Queue subscription = own.fanout("both").subscribe();
      Publisher sharer = own.fanout("both").publisher();
      publish_loan(sharer, std::string(40'000, '\0'));
      Publisher publisher = queue.publisher();
      for (const std::size_t size : {10, 3000, 3000, 3000, 50'000, 10}) {
        publisher.publish(std::string(size, '\0'));
      }
      Consumer consumer = queue.consumer({.dispatch = Dispatch::round_robin});
      const Delivery held = consumer.receive();
      consumer.receive().retry();
      const Loan loan = publisher.loan(10'000);

      std::mt19937_64 dice(seed);
      const auto words = words_in_use(daemon.dir(), inherited);
      for (auto count = 1 + dice() % 40; count > 0; --count) {
        *words.at(dice() % words.size()) ^= dice() >> dice() % 64;
      }
      test.send();
      hang();
    });
    buggy.receive();
    buggy.kill();
    if (seed % 10 == 0) {
      daemon.restart();
    }
    expect_all_else_to_go_on();
    EXPECT_FALSE(mq.queues().empty());
    ruined.remove();
  }
  EXPECT_TRUE(eventually([&] { return mq.status().clients == 2; }));
  EXPECT_TRUE(eventually([&] { return entries_in(daemon.dir() / "loans") == 0; }));
}

TEST_F(BuggyClient, ThatSendsJunkHarmsNobody) {
  std::minstd_rand dice(1);
  std::list<RawConnection> left_open;
  for (int count = 0; count < 1000; ++count) {
    std::string junk = detail::encode(detail::Request{.name = "name", .key = "key"});
    // A damaged request, or bytes that are no request at all; either may be cut short.
    junk.resize(dice() % 2 == 0 ? junk.size() : 1 + dice() % 100);
    for (auto damage = 1 + dice() % junk.size(); damage > 0; damage /= 2) {
      junk[dice() % junk.size()] = static_cast<char>(dice());
    }
    EXPECT_TRUE(left_open.emplace_back(daemon).try_send(junk));
    if (left_open.size() > 100) {
      left_open.pop_front();
    }
  }
  expect_all_else_to_go_on();
}

TEST_F(BuggyClient, ThatNeverReadsItsAnswersHarmsNobody) {
  const RawConnection deaf(daemon);
  const std::string request = detail::encode(detail::Request{});
  // The daemon must stop reading, rather than keep answers without end.
  std::size_t sent = 0;
  for (std::size_t before = 1; sent != before && sent < 1'000'000; mq.status()) {
    for (before = sent; deaf.try_send(request);) {
      ++sent;
    }
  }
  EXPECT_LT(sent, 1'000'000U);
  expect_all_else_to_go_on();
}

}  // namespace
}  // namespace warren::test
