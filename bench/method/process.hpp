#pragma once

#include <sys/types.h>

#include <boost/interprocess/anonymous_shared_memory.hpp>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "method/clock.hpp"

namespace bench {

/// Returns `result`, or throws what `errno` says if it is negative.
long checked(long result, const char* call);

/// What a wait throws once `catch_interrupts` has seen a signal, so that destructors clean up.
struct Interrupted {};
void catch_interrupts();

/// The cores that this program was allowed when it started.
const std::vector<int>& cores();
/// Confines the calling thread to `count` of those, from index `first`.
void pin_thread(std::size_t first, std::size_t count = 1);

/// A child that is stopped with this object, and dies with its parent.
class Process {
 public:
  /// Runs `body` in a fork. What it throws goes to stderr and fails the child.
  explicit Process(const std::function<void()>& body);
  /// Runs a program with `NAME=value` settings added to its environment and its output in `log`.
  static Process exec(std::vector<std::string> command, std::vector<std::string> environment,
                      const std::filesystem::path& log);
  Process(Process&& other) noexcept;
  Process& operator=(Process&&) = delete;
  ~Process();

  pid_t pid() const noexcept { return pid_; }
  bool ends_within(Nanos patience) const noexcept;

  /// Waits for all to end. Throws as soon as one fails, or when `patience` runs out.
  friend void join(std::span<Process> processes, Nanos patience);

 private:
  int reap() noexcept;

  pid_t pid_;
  int pidfd_ = -1;
};

void join(std::span<Process> processes, Nanos patience);

struct NotStarted : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Waits until `ready`. Throws `NotStarted`, quoting `log`, if the daemon exits or takes too long.
void await_start(const Process& daemon, const std::filesystem::path& log,
                 const std::function<bool()>& ready);

/// A file's contents, or nothing if it is not there.
std::string text_of(const std::filesystem::path& file);

/// The number after `field` in the `status` file of a task in /proc.
double status_field(const std::filesystem::path& task, const std::string& field);

/// Value-initialised objects that later forks share.
template <class T>
  requires std::is_trivially_destructible_v<T>
class Shared {
 public:
  explicit Shared(std::size_t count = 1)
      : region_(boost::interprocess::anonymous_shared_memory(count * sizeof(T))) {
    std::uninitialized_value_construct_n(operator->(), count);
  }

  T* operator->() const noexcept { return static_cast<T*>(region_.get_address()); }
  T& operator[](std::size_t index) const noexcept { return operator->()[index]; }

 private:
  boost::interprocess::mapped_region region_;
};

}  // namespace bench
