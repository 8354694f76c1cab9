#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace warren::test {

/// One end of the link between a test and its child, which keeps them in step.
class Channel {
 public:
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  void send(std::string_view note = {}) const;
  /// The next note. Throws if the other side ends, or sends none within `patience`.
  std::string receive() const;
  /// Whether `receive` would return or throw at once.
  bool readable() const;

 private:
  friend class Child;
  Channel() = default;
  void read(void* data, std::size_t size) const;

  int socket_ = -1;
};

/// A function run in a forked process, which dies with the thread that made it. The process exits
/// with 1 if the function throws or fails an expectation, and with 0 if it returns. It must
/// `connect` afresh. The destructor kills it, and fails the test if it had failed unobserved.
class Child : public Channel {
 public:
  explicit Child(const std::function<void(const Channel& parent)>& body);
  explicit Child(const std::function<void()>& body);
  ~Child();

  pid_t pid() const { return pid_; }
  bool running();
  /// Whether its main thread is blocked in a system call.
  bool asleep() const;

  /// The exit status, or 128 plus the signal that ended it. Throws after `patience`.
  int wait();
  /// Waits, and fails the test unless the status is 0.
  void join();

  void signal(int number) const;
  /// SIGKILL; returns once the process is gone, and fails the test if it had failed unobserved.
  void kill();
  /// SIGSTOP; returns once the process has stopped or ended.
  void suspend();
  void resume() const;

 private:
  void collect(int options);

  pid_t pid_ = -1;
  std::optional<int> status_;
  bool observed_ = false;
};

/// Blocks until the process is killed, holding whatever it holds.
[[noreturn]] void hang();

}  // namespace warren::test
