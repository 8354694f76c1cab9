#pragma once

#include <sys/types.h>

#include <warren/client.hpp>

namespace warren::cli {

/// While this lives, SIGINT and SIGTERM stop the client and interrupt system calls, so that a
/// receiver can settle what it holds. SIGPIPE is ignored for the same reason.
class StopOnSignal {
 public:
  explicit StopOnSignal(const Client& mq);
  StopOnSignal(const StopOnSignal&) = delete;
  StopOnSignal& operator=(const StopOnSignal&) = delete;
  ~StopOnSignal();
};

/// From now on, the first SIGINT or SIGTERM only interrupts system calls and sets `stop_signal`, so
/// that work in hand can be finished. A second of the same kind ends the process.
void finish_on_signal();

/// Acts as if a stop signal had come.
void request_stop(int signal) noexcept;

/// The signal that has asked for a stop, or 0.
int stop_signal() noexcept;

/// Passes stop signals on to `child`, or to nobody if it is 0.
void forward_signals_to(pid_t child) noexcept;

/// Dies of `stop_signal()`, which is how a shell learns that the work was cut short.
[[noreturn]] void die_of_stop_signal() noexcept;

}  // namespace warren::cli
