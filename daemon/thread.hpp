#pragma once

#include <csignal>
#include <memory>
#include <thread>

namespace warren::daemon {

/// Runs `work` on a thread that takes none of the program's signals.
template <class Work>
std::thread start_thread(Work work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore(
      &before, [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); });
  return std::thread(std::move(work));
}

}  // namespace warren::daemon
