#include "support/child.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "support/eventually.hpp"

namespace warren::test {
namespace {

constexpr int signalled = 128;

template <class Call>
auto checked(const char* name, Call call) {
  const auto result = TEMP_FAILURE_RETRY(call());
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), name);
  }
  return result;
}

bool readable_within(int socket, std::chrono::milliseconds timeout) {
  pollfd entry{.fd = socket, .events = POLLIN, .revents = 0};
  return checked("poll", [&] { return ::poll(&entry, 1, static_cast<int>(timeout.count())); }) > 0;
}

int failures() {
  const auto* test = ::testing::UnitTest::GetInstance()->current_test_info();
  int count = 0;
  for (int part = 0; test != nullptr && part < test->result()->total_part_count(); ++part) {
    count += test->result()->GetTestPartResult(part).failed() ? 1 : 0;
  }
  return count;
}

// Ends in _exit, since the destructors of what the child inherited belong to its parent.
[[noreturn]] void live(const std::function<void()>& body) noexcept {
  const int inherited = failures();
  int status = 1;
  try {
    body();
    status = failures() > inherited ? 1 : 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "child %d threw: %s\n", ::getpid(), error.what());
  }
  std::fflush(nullptr);
  ::_exit(status);
}

}  // namespace

Channel::~Channel() { ::close(socket_); }

void Channel::send(std::string_view note) const {
  const std::size_t size = note.size();
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  frame += note;
  for (std::string_view rest = frame; !rest.empty();) {
    rest.remove_prefix(checked("send to the other process", [&] {
      return ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    }));
  }
}

std::string Channel::receive() const {
  std::size_t size = 0;
  read(&size, sizeof size);
  std::string note(size, '\0');
  read(note.data(), size);
  return note;
}

bool Channel::readable() const { return readable_within(socket_, {}); }

void Channel::read(void* data, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    if (!readable_within(socket_, patience)) {
      throw std::runtime_error("the other process sent nothing in time");
    }
    const auto count = checked("read from the other process", [&] {
      return ::read(socket_, static_cast<char*>(data) + done, size - done);
    });
    if (count == 0) {
      throw std::runtime_error("the other process ended before it sent its note");
    }
    done += count;
  }
}

Child::Child(const std::function<void(const Channel&)>& body) {
  std::array<int, 2> ends{};
  checked("socketpair",
          [&] { return ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()); });
  socket_ = ends[0];
  Channel to_parent;
  to_parent.socket_ = ends[1];

  const pid_t parent = ::getpid();
  std::fflush(nullptr);
  pid_ = static_cast<pid_t>(checked("fork", ::fork));
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) {
      ::_exit(1);
    }
    ::close(socket_);
    live([&] { body(to_parent); });
  }
}

Child::Child(const std::function<void()>& body) : Child([&](const Channel&) { body(); }) {}

Child::~Child() { kill(); }

void Child::collect(int options) {
  int status = 0;
  if (status_ || TEMP_FAILURE_RETRY(::waitpid(pid_, &status, options)) != pid_) {
    return;
  }
  if (WIFEXITED(status)) {
    status_ = WEXITSTATUS(status);
  } else if (WIFSIGNALED(status)) {
    status_ = signalled + WTERMSIG(status);
  }
}

bool Child::running() {
  collect(WNOHANG);
  return !status_;
}

bool Child::asleep() const {
  std::ifstream file("/proc/" + std::to_string(pid_) + "/stat");
  std::string line;
  std::getline(file, line);
  const auto name_end = line.rfind(')');
  return name_end != std::string::npos && line.compare(name_end, 3, ") S") == 0;
}

int Child::wait() {
  if (!eventually([&] { return !running(); })) {
    throw std::runtime_error("child " + std::to_string(pid_) + " did not end in time");
  }
  observed_ = true;
  return status_.value_or(-1);
}

void Child::join() { EXPECT_EQ(wait(), 0) << "the status of child " << pid_; }

void Child::signal(int number) const {
  if (!status_) {
    ::kill(pid_, number);
  }
}

void Child::kill() {
  signal(SIGKILL);
  // A traced child may report a stop first, and one that the test reaped itself reports nothing.
  for (errno = 0; !status_ && errno != ECHILD;) {
    collect(0);
  }
  const int status = status_.value_or(signalled + SIGKILL);
  status_ = status;
  if (!std::exchange(observed_, true) && status != 0 && status != signalled + SIGKILL) {
    ADD_FAILURE() << "child " << pid_ << " had ended with status " << status;
  }
}

void Child::suspend() {
  signal(SIGSTOP);
  collect(WUNTRACED);
}

void Child::resume() const { signal(SIGCONT); }

void hang() {
  for (;;) {
    ::pause();
  }
}

}  // namespace warren::test
