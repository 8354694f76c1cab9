#include "signals.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace warren::cli {
namespace {

std::atomic<const Client*> stoppable{nullptr};
std::atomic<int> received{0};
std::atomic<pid_t> forward_to{0};

void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  request_stop(signal);
  // Ctrl-C comes from the kernel, which has sent it to the child as well.
  if (const pid_t child = forward_to; child != 0 && info->si_code != SI_KERNEL) {
    ::kill(child, signal);
  }
  errno = saved;
}

void handle_stop_signals(unsigned flags) {
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = static_cast<int>(SA_SIGINFO | flags);
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

void request_stop(int signal) noexcept {
  received = signal;
  if (const Client* mq = stoppable) {
    mq->stop();
  }
}

void finish_on_signal() { handle_stop_signals(SA_RESETHAND); }

StopOnSignal::StopOnSignal(const Client& mq) {
  stoppable = &mq;
  handle_stop_signals(0);
  std::signal(SIGPIPE, SIG_IGN);
}

StopOnSignal::~StopOnSignal() { stoppable = nullptr; }

int stop_signal() noexcept { return received; }

void forward_signals_to(pid_t child) noexcept {
  forward_to = child;
  if (child != 0 && received != 0) {
    ::kill(child, received);
  }
}

void die_of_stop_signal() noexcept {
  std::signal(received, SIG_DFL);
  std::raise(received);
  std::_Exit(128 + received);  // A container's first process cannot die of its own signal.
}

}  // namespace warren::cli
