#include "child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "descriptor.hpp"
#include "signals.hpp"
#include "text/display.hpp"

namespace warren::cli {
namespace {

constexpr std::string_view output_name = "the command's output";

std::vector<std::string> environment(const Invocation& args, const Delivery& message) {
  std::vector<std::string> entries{
      fmt::format("WARREN_DIR={}", args.dir().native()),
      fmt::format("WARREN_QUEUE={}", message.queue()),
      fmt::format("WARREN_EXCHANGE={}", message.exchange()),
      fmt::format("WARREN_KEY={}", message.key()),
      fmt::format("WARREN_CORRELATION_ID={}", message.correlation_id()),
      fmt::format("WARREN_REPLY_TO={}", message.reply_to()),
      fmt::format("WARREN_CONTENT_TYPE={}", message.content_type()),
      fmt::format("WARREN_PRIORITY={}", message.priority().value_or(0)),
      fmt::format("WARREN_REDELIVERED={:d}", message.redelivered()),
      fmt::format("WARREN_ATTEMPT={}", message.attempt()),
  };
  const auto own = static_cast<std::ptrdiff_t>(entries.size());
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry = *inherited;
    const std::string_view prefix = entry.substr(0, entry.find('=') + 1);
    const auto overrides = [&](const std::string& other) { return other.starts_with(prefix); };
    if (std::none_of(entries.begin(), entries.begin() + own, overrides)) {
      entries.emplace_back(entry);
    }
  }
  return entries;
}

std::vector<char*> pointers(const std::vector<std::string>& strings) {
  std::vector<char*> result(strings.size() + 1, nullptr);
  std::ranges::transform(strings, result.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return result;
}

pid_t spawn(const Invocation& args, const Delivery& message, int input, int output) {
  const std::vector<std::string> variables = environment(args, message);
  const std::vector<char*> envp = pointers(variables);
  const std::vector<char*> argv = pointers(args.command);

  // Exec keeps ignored signals ignored: this process's SIGPIPE, and a SIGCHLD that it may have
  // inherited, under which the exit status would be discarded.
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t defaults;
  ::sigemptyset(&defaults);
  ::sigaddset(&defaults, SIGPIPE);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigdefault(&attributes, &defaults);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), envp.data());
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    throw std::runtime_error(fmt::format(
        "cannot run {}: {}; name a program, or use `sh -c` for shell syntax. The message stays in "
        "its queue",
        in_quotes(args.command.front()), std::strerror(error)));
  }
  forward_signals_to(pid);
  return pid;
}

/// Waits for the child, and returns `Outcome::failure`.
std::string reap(pid_t pid, std::string_view program) {
  // The child stays a zombie until forwarding has ended, so its id cannot name another process.
  siginfo_t end{};
  while (::waitid(P_PID, static_cast<id_t>(pid), &end, WEXITED | WNOWAIT) != 0) {
    if (errno != EINTR) {
      fail("wait for the command");
    }
  }
  forward_signals_to(0);
  ::waitpid(pid, nullptr, 0);

  if (end.si_code != CLD_EXITED) {
    return fmt::format("{} was killed by signal {} ({})", in_quotes(program), end.si_status,
                       ::strsignal(end.si_status));
  }
  return end.si_status == 0
             ? std::string()
             : fmt::format("{} exited with status {}", in_quotes(program), end.si_status);
}

/// Reads until the pipe ends or the child does, whose own children may keep the pipe open.
void read_while_running(pid_t pid, int pipe, std::string& output) {
  const Descriptor exited(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)), "pidfd_open");
  while (true) {
    std::array<pollfd, 2> watched{pollfd{exited.get(), POLLIN, 0}, pollfd{pipe, POLLIN, 0}};
    if (::poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR) {
      fail("wait for the command");
    }
    if (watched[0].revents != 0 ||
        (watched[1].revents != 0 && !read_some(pipe, output, output_name))) {
      return;
    }
  }
}

/// Reads until the pipe ends. False if a stop signal comes while some process keeps it open.
bool read_rest(int pipe, std::string& output) {
  while (true) {
    pollfd watched{pipe, POLLIN, 0};
    const int ready = ::poll(&watched, 1, stop_signal() != 0 ? 0 : -1);
    if (ready < 0 && errno != EINTR) {
      fail("wait for the command");
    }
    if (ready == 0 || (ready > 0 && !read_some(pipe, output, output_name))) {
      return ready > 0;
    }
  }
}

Outcome run(const Invocation& args, const Delivery& message, Output output) {
  // A file rather than a pipe, so that the command may read as little of it as it likes.
  const Descriptor body(::memfd_create("warren-body", MFD_CLOEXEC), "memfd_create");
  if (!write_all(body.get(), message.text(), "the command's input")) {
    return {"interrupted", {}};
  }
  ::lseek(body.get(), 0, SEEK_SET);
  const std::string& program = args.command.front();
  if (output == Output::inherit) {
    return {reap(spawn(args, message, body.get(), STDOUT_FILENO), program), {}};
  }

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail("make a pipe");
  }
  const Descriptor reader(ends[0], "pipe");
  Descriptor writer(ends[1], "pipe");
  const pid_t pid = spawn(args, message, body.get(), writer.get());
  writer.close();

  Outcome outcome;
  read_while_running(pid, reader.get(), outcome.output);
  outcome.failure = reap(pid, program);
  if (outcome.failure.empty() && !read_rest(reader.get(), outcome.output)) {
    outcome.failure = "interrupted";
  }
  return outcome;
}

}  // namespace

Outcome run_command(const Invocation& args, Delivery& message, Output output) {
  try {
    return run(args, message, output);
  } catch (...) {
    message.release();
    throw;
  }
}

}  // namespace warren::cli
