#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "hazards/timed_waits.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* offset_variable = "FAKETIME_TIMESTAMP_FILE";

void set_offset(const std::filesystem::path& file, const char* offset) {
  const auto next = file.string() + ".next";
  std::ofstream(next) << offset << '\n';
  std::filesystem::rename(next, file);
}

// Runs the current test again under libfaketime, which reads the offset from `file` at each call.
[[noreturn]] void exec_with_fake_wall_clock(const std::filesystem::path& file) {
  ::setenv("LD_PRELOAD", FAKETIME_LIBRARY, 1);
  ::setenv(offset_variable, file.c_str(), 1);
  ::setenv("FAKETIME_NO_CACHE", "1", 1);
  ::setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1", 1);
  ::setenv("NO_FAKE_STAT", "1", 1);
  const auto* test = ::testing::UnitTest::GetInstance()->current_test_info();
  const auto filter = std::string("--gtest_filter=") + test->test_suite_name() + "." + test->name();
  ::execl("/proc/self/exe", "warren-hazard-tests", filter.c_str(), "--gtest_brief=1", nullptr);
  ::_exit(1);
}

TEST(WallClock, SteppedAnHourEachWayChangesNoWait) {
  const char* file = std::getenv(offset_variable);
  if (file == nullptr) {
    const ScratchDir scratch;
    set_offset(scratch.path() / "offset", "+0");
    Child([&] { exec_with_fake_wall_clock(scratch.path() / "offset"); }).join();
    return;
  }

  const auto start = std::chrono::system_clock::now();
  set_offset(file, "+1h");
  ASSERT_GT(std::chrono::system_clock::now() - start, 59min) << "libfaketime is not at work";
  Daemon daemon;
  expect_timed_waits_to_hold(daemon.dir());

  const Child stepper([&] {
    for (bool ahead = false;; ahead = !ahead) {
      set_offset(file, ahead ? "+1h" : "-1h");
      std::this_thread::sleep_for(30ms);
    }
  });
  expect_timed_waits_to_hold(daemon.dir());
  EXPECT_EQ(daemon.terminate(), 0);
}

}  // namespace
}  // namespace warren::test
