#include "durable/host.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

#include "shm/directory.hpp"

namespace warren::test {

Texts bodies_in(const Queue& queue) {
  Texts bodies;
  for (Message& message : queue.peek(SIZE_MAX)) {
    bodies.push_back(std::move(message.body));
  }
  return bodies;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return std::move(bytes).str();
}

Image Host::image_with(const std::string& journal) {
  return {{"state", std::nullopt}, {"state/warren", std::nullopt}, {journal_name, journal}};
}

Host::Host(const Image& image) : disk_(std::make_unique<Disk>(disk_root(), image)) {
  const char* preloaded = std::getenv("LD_PRELOAD");
  environment = {{"LD_PRELOAD", std::string(GATE_LIBRARY " ") + (preloaded ? preloaded : "")},
                 {gate_variable, disk_root()},
                 {"WARREN_DATA", data()},
                 {"HOME", disk_root() / "home"},
                 {"XDG_STATE_HOME", ""}};
}

Host::~Host() {
  daemon_.reset();
  if (::testing::Test::HasFailure()) {
    std::cerr << "--- warrend's log ---\n" << log();
  }
}

std::string Host::synced_journal() const { return disk_->synced()[journal_name].value_or(""); }

void Host::start(const Texts& flags) {
  Texts arguments{"--dir", dir()};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  daemon_.reset();
  const shm::File log = shm::File::open(scratch_.path() / "log", O_WRONLY | O_CREAT | O_TRUNC);
  daemon_ = std::make_unique<Child>([&] {
    ::dup2(log.fd(), STDERR_FILENO);
    for (const auto& [name, value] : environment) {
      value.empty() ? ::unsetenv(name.c_str()) : ::setenv(name.c_str(), value.c_str(), 1);
    }
    exec_warrend(arguments);
  });
}

Client Host::boot(const Texts& flags) {
  start(flags);
  const std::string socket = shm::Directory(dir()).socket();
  if (!eventually([&] { return std::filesystem::exists(socket) || !daemon_->running(); }) ||
      !daemon_->running()) {
    throw std::runtime_error("warrend did not start: " + log());
  }
  return connect();
}

::testing::AssertionResult Host::refuses(const Texts& flags, const Texts& words) {
  start(flags);
  if (const int status = daemon_->wait(); status != 1) {
    return ::testing::AssertionFailure() << "the status is " << status << ": " << log();
  }
  for (const std::string& word : words) {
    if (!has_logged(word)) {
      return ::testing::AssertionFailure() << "no \"" << word << "\" in: " << log();
    }
  }
  return ::testing::AssertionSuccess();
}

void Host::lose_power() {
  daemon_.reset();
  lose_power(disk_->synced());
}

void Host::lose_power(const Image& image) {
  daemon_.reset();
  disk_.reset();
  std::filesystem::remove_all(dir());
  disk_ = std::make_unique<Disk>(disk_root(), image);
}

Client Host::reboot() {
  lose_power();
  return boot();
}

}  // namespace warren::test
