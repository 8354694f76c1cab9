#include "method/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace bench {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void handle_interrupts(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    static_cast<void>(std::signal(signal, handler));
  }
}

int whole_milliseconds(Nanos time) {
  return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(time).count());
}

[[noreturn]] void run_child(const std::function<void()>& body) {
  handle_interrupts(SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    body();
  } catch (const std::exception& error) {
    std::cerr << program_invocation_short_name << ": " << error.what() << '\n';
    std::_Exit(EXIT_FAILURE);
  }
  // Peers take leave of their daemons in static destructors, which `_Exit` would skip.
  std::exit(EXIT_SUCCESS);  // NOLINT(concurrency-mt-unsafe)
}

pid_t fork_with_empty_buffers() {
  static_cast<void>(std::fflush(nullptr));
  return static_cast<pid_t>(checked(fork(), "fork"));
}

}  // namespace

long checked(long result, const char* call) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), call);
  }
  return result;
}

void catch_interrupts() {
  handle_interrupts([](int) { interrupted = 1; });
}

const std::vector<int>& cores() {
  static const std::vector<int> allowed = [] {
    cpu_set_t set;
    checked(sched_getaffinity(0, sizeof set, &set), "sched_getaffinity");
    std::vector<int> found;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &set)) {
        found.push_back(core);
      }
    }
    return found;
  }();
  return allowed;
}

void pin_thread(std::size_t first, std::size_t count) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (std::size_t i = first; i < std::min(first + count, cores().size()); ++i) {
    CPU_SET(cores()[i], &set);
  }
  checked(sched_setaffinity(0, sizeof set, &set), "sched_setaffinity");
}

Process::Process(const std::function<void()>& body) : pid_(fork_with_empty_buffers()) {
  if (pid_ == 0) {
    run_child(body);
  }
  pidfd_ = static_cast<int>(checked(syscall(SYS_pidfd_open, pid_, 0), "pidfd_open"));
}

Process Process::exec(std::vector<std::string> command, std::vector<std::string> environment,
                      const std::filesystem::path& log) {
  return Process([&] {
    const auto output = static_cast<int>(
        checked(open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), log.c_str()));
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    for (std::string& setting : environment) {
      putenv(setting.data());  // NOLINT(concurrency-mt-unsafe): a fork has one thread
    }
    std::vector<char*> arguments(command.size() + 1);
    std::ranges::transform(command, arguments.begin(), [](auto& word) { return word.data(); });
    checked(execv(arguments.front(), arguments.data()), arguments.front());
  });
}

Process::Process(Process&& other) noexcept
    : pid_(other.pid_), pidfd_(std::exchange(other.pidfd_, -1)) {}

Process::~Process() {
  if (pidfd_ >= 0) {
    kill(pid_, SIGTERM);
    if (!ends_within(10s)) {
      kill(pid_, SIGKILL);
    }
    reap();
  }
}

bool Process::ends_within(Nanos patience) const noexcept {
  pollfd watched{pidfd_, POLLIN, 0};
  return poll(&watched, 1, whole_milliseconds(patience)) > 0;
}

int Process::reap() noexcept {
  int status = 0;
  waitpid(pid_, &status, 0);
  close(std::exchange(pidfd_, -1));
  return status;
}

void join(std::span<Process> processes, Nanos patience) {
  const Nanos deadline = now() + patience;
  for (std::size_t running = processes.size(); running > 0;) {
    std::vector<pollfd> watched;
    for (const Process& process : processes) {
      watched.push_back({process.pidfd_, POLLIN, 0});
    }
    const int wait_ms = interrupted != 0 ? 0 : whole_milliseconds(std::max(deadline - now(), 0ns));
    const int ended = poll(watched.data(), watched.size(), wait_ms);
    if (interrupted != 0) {
      throw Interrupted{};
    }
    if (ended == 0) {
      throw std::runtime_error("a measuring process did not finish in time");
    }
    for (std::size_t i = 0; i < processes.size(); ++i) {
      if (watched[i].revents == 0) {
        continue;
      }
      --running;
      if (const int status = processes[i].reap(); status != 0) {
        throw std::runtime_error(WIFSIGNALED(status) ? "a measuring process died of signal " +
                                                           std::to_string(WTERMSIG(status))
                                                     : "a measuring process failed");
      }
    }
  }
}

void await_start(const Process& daemon, const std::filesystem::path& log,
                 const std::function<bool()>& ready) {
  for (const Nanos deadline = now() + 30s; !ready();) {
    if (daemon.ends_within(1ms) || now() > deadline) {
      throw NotStarted("a daemon did not start; " + log.filename().native() + " says:\n" +
                       text_of(log));
    }
  }
}

std::string text_of(const std::filesystem::path& file) {
  std::ifstream stream(file);
  return {std::istreambuf_iterator<char>(stream), {}};
}

double status_field(const std::filesystem::path& task, const std::string& field) {
  const std::string status = text_of(task / "status");
  return std::stod(status.substr(status.find('\n' + field) + 1 + field.size()));
}

}  // namespace bench
