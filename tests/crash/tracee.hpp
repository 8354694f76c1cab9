#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "crash/footprint.hpp"

namespace warren::test {

/// A moment just before a thread touches the broker's shared memory or makes a system call. No
/// other process can tell the moments between two points apart, so the points are all the steps.
/// The test's own writing or checking of a body is a single step.
struct Point {
  std::string module;        ///< The program or library that holds the instruction.
  std::uint64_t offset = 0;  ///< The instruction's place in that file, as addr2line takes it.
  unsigned visit = 0;        ///< Counts from 1 the times that the thread has come to it.
  bool system_call = false;
  /// Whether the point before was a store or a call. If not, a kill there is the same as one here.
  bool follows_effect = false;
};

std::string to_string(const Point& point);

/// Whether this process may trace its children and set hardware breakpoints in them.
bool can_trace();
/// Whether the thread sleeps in a system call.
bool is_blocked(pid_t process, pid_t thread);

/// A thread of a child process under ptrace, which is stopped between calls.
class Tracee {
 public:
  /// How to tell that the operation under test is over.
  struct Finish {
    /// A function that the thread enters then, if there is one.
    void (*function)() = nullptr;
    /// Called again and again while the thread is blocked in a system call; true means over.
    std::function<bool()> when_blocked;
    /// Whether a survey also asks that whenever the thread comes to `epoll_wait`. Stepping is so
    /// slow that timers fall due, whose work a run at full speed would never come to.
    bool or_polling = false;
  };

  /// Only mappings of files under `broker_dir` count as shared memory.
  Tracee(pid_t process, pid_t thread, std::filesystem::path broker_dir);
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee() { release(); }

  /// For a fork of this process: runs until it enters `function`.
  void run_to(void (*function)());
  /// Single-steps to the finish and lists the points on the way.
  std::vector<Point> survey(const Finish& finish);
  /// Runs at full speed to a point of an earlier survey, by a breakpoint; stepping there anew for
  /// each point would be quadratic. False if this run takes another way to the finish.
  bool run_to(const Point& point, const Finish& finish);

  /// Lets the thread go on untraced.
  void release() noexcept;
  /// Sends SIGKILL where the thread stands, and leaves the process for its parent to collect.
  void kill();

 private:
  bool advance(bool one_step, const Finish& finish);
  void interrupt() const;
  void break_at(std::uint64_t first, std::uint64_t second) const;
  user_regs_struct registers() const;
  void run_to(std::uint64_t address);
  const MappedRange* mapping_of(std::uint64_t address) const;
  std::uint64_t load_address(const std::string& module) const;
  bool is_shared(std::uint64_t address) const;

  pid_t process_;
  pid_t thread_;
  std::filesystem::path broker_dir_;
  std::vector<MappedRange> mappings_;
  bool attached_ = true;
};

}  // namespace warren::test
