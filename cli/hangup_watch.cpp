#include "hangup_watch.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "signals.hpp"

namespace warren::cli {
namespace {

// With no event asked for, poll reports only the error that a pipe without a reader has.
constexpr pollfd hangup{STDOUT_FILENO, 0, 0};

}  // namespace

void stop_without_reader() {
  pollfd output = hangup;
  if (output_is_pipe() && ::poll(&output, 1, 0) > 0) {
    request_stop(SIGPIPE);
  }
}

HangupWatch::HangupWatch() : cancel_(::eventfd(0, EFD_CLOEXEC), "eventfd") {
  if (!output_is_pipe()) {
    return;
  }
  // The thread starts with signals blocked, because they must interrupt the main thread's write.
  sigset_t all;
  sigset_t previous;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous);
  thread_ = std::thread([cancel = cancel_.get()] {
    std::array<pollfd, 2> watched{hangup, pollfd{cancel, POLLIN, 0}};
    if (::poll(watched.data(), watched.size(), -1) > 0 && watched[0].revents != 0) {
      request_stop(SIGPIPE);
    }
  });
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

HangupWatch::~HangupWatch() {
  if (thread_.joinable()) {
    ::eventfd_write(cancel_.get(), 1);
    thread_.join();
  }
}

}  // namespace warren::cli
