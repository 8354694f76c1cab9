#include "support/daemon.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <system_error>
#include <utility>

namespace warren::test {
namespace {

// However a test starts a broker, it must not open the journal of whoever runs the tests.
[[maybe_unused]] const int users_journal_forgotten = ::unsetenv("WARREN_DATA");

}  // namespace

void exec_warrend(std::vector<std::string> arguments) {
  std::string program = WARREND_PATH;
  std::vector<char*> argv{program.data()};
  for (auto& argument : arguments) {
    argv.push_back(argument.data());
  }
  argv.push_back(nullptr);
  ::execv(program.c_str(), argv.data());
  throw std::system_error(errno, std::generic_category(), "exec " + program);
}

Daemon::Daemon(const std::vector<std::string>& flags) { start(flags); }

Daemon::~Daemon() {
  kill();
  if (::testing::Test::HasFailure()) {
    std::cerr << "--- warrend's log ---\n" << log();
  }
}

Client Daemon::connect(ConnectOptions options) const {
  options.dir = dir_;
  return warren::connect(std::move(options));
}

std::string Daemon::log() const {
  std::ifstream file(log_);
  return {std::istreambuf_iterator<char>(file), {}};
}

void Daemon::start(const std::vector<std::string>& flags) {
  std::vector<std::string> arguments{"--dir", dir_};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  process_ = std::make_unique<Child>([&] {
    ::dup2(::open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO);
    ::setenv("WARREN_DATA", data_.c_str(), 1);
    exec_warrend(arguments);
  });
}

int Daemon::terminate() {
  process().signal(SIGTERM);
  return process().wait();
}

void Daemon::restart(const std::vector<std::string>& flags) {
  kill();
  start(flags);
}

}  // namespace warren::test
