#include <cstdint>
#include <fstream>
#include <map>
#include <string>

#include "hazards/backlog.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

class DeletedDirectory : public DaemonTest {
 public:
  Queue jobs = mq.queue("jobs");

  void delete_directory() {
    std::error_code raced;
    ASSERT_TRUE(eventually([&] { return fs::remove_all(daemon.dir(), raced), !raced; }));
    EXPECT_EQ(daemon.process().wait(), 1);
  }
};

TEST_F(DeletedDirectory, EndsTheDaemonAndLeavesClientsToDrain) {
  jobs.publish("first");
  jobs.publish("second");
  Consumer consumer = jobs.consumer();
  delete_directory();

  EXPECT_NE(daemon.log().find("deleted"), std::string::npos);
  EXPECT_EQ(take(consumer), "first");
  EXPECT_EQ(take(consumer), "second");
  EXPECT_ERROR(daemon.connect({.timeout = 50ms}), Errc::no_broker, daemon.dir().string());
}

TEST_F(DeletedDirectory, NeverLeavesTwoBrokersThatEachSeemFine) {
  jobs.publish("old");
  delete_directory();
  daemon.start();
  const Queue new_jobs = daemon.connect().queue("jobs");

  EXPECT_ERROR(mq.queue("other"), Errc::no_broker, daemon.dir().string());
  EXPECT_ERROR(jobs.publish("unheard"), Errc::no_broker, daemon.dir().string());
  EXPECT_EQ(new_jobs.stats().published, 0U);
}

TEST_F(DeletedDirectory, WakesAConsumerThatWouldWaitForEver) {
  Child sleeper([&](const Channel& test) {
    Consumer consumer = daemon.connect().queue("jobs").consumer();
    test.send();
    EXPECT_ERROR(consumer.receive(), Errc::no_broker, daemon.dir().string());
  });
  sleeper.receive();
  ASSERT_TRUE(eventually([&] { return sleeper.asleep(); }));
  delete_directory();
  sleeper.join();
}

// What another release would have left is made by changing the version in this one's files.
class OtherLayoutVersion : public ::testing::Test {
 public:
  static constexpr std::uint32_t other_version = 7777;

  OtherLayoutVersion() { daemon.connect().queue("jobs", {.max_bytes = 4096}).publish("kept"); }

  std::uint32_t swap_version(std::uint32_t version) const {
    constexpr std::streamoff after_magic = 8;
    std::fstream file(daemon.dir() / "broker");
    std::uint32_t before = 0;
    file.seekg(after_magic).read(reinterpret_cast<char*>(&before), sizeof before);
    file.seekp(after_magic).write(reinterpret_cast<const char*>(&version), sizeof version);
    EXPECT_TRUE(file.flush());
    return before;
  }

  // Each file's size and first bytes; the files are sparse and can be huge.
  std::map<fs::path, std::string> contents() const {
    std::map<fs::path, std::string> files;
    for (const auto& entry : fs::recursive_directory_iterator(daemon.dir())) {
      std::string& text = files[entry.path()];
      if (entry.is_regular_file()) {
        text.resize(1 << 20);
        std::ifstream(entry.path()).read(text.data(), static_cast<std::streamsize>(text.size()));
        text += std::to_string(entry.file_size());
      }
    }
    return files;
  }

  Daemon daemon;
};

TEST_F(OtherLayoutVersion, IsRefusedByAClientThatNamesBoth) {
  daemon.suspend();
  const std::uint32_t ours = swap_version(other_version);
  const auto before = contents();
  EXPECT_ERROR(daemon.connect(), Errc::version, std::to_string(other_version),
               "version " + std::to_string(ours));
  EXPECT_TRUE(contents() == before);
}

TEST_F(OtherLayoutVersion, IsRefusedByADaemonThatNamesBoth) {
  daemon.kill();
  const std::uint32_t ours = swap_version(other_version);
  const auto before = contents();
  daemon.start();
  EXPECT_EQ(daemon.process().wait(), 1);
  for (const auto& word :
       {std::to_string(other_version), "version " + std::to_string(ours), std::string("--reset")}) {
    EXPECT_NE(daemon.log().find(word), std::string::npos) << word;
  }
  EXPECT_TRUE(contents() == before);

  swap_version(ours);
  daemon.start();
  EXPECT_EQ(take(daemon.connect().queue("jobs")), "kept");
}

}  // namespace
}  // namespace warren::test
