#include "crash/daemon_victim.hpp"

#include <sys/syscall.h>

#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>

namespace warren::test {
namespace {

// It is the one that waits in `epoll_wait`.
pid_t idle_serving_thread(pid_t process) {
  pid_t thread = 0;
  const auto find = [&] {
    for (const auto& entry :
         std::filesystem::directory_iterator("/proc/" + std::to_string(process) + "/task")) {
      if (long call = 0;
          std::ifstream(entry.path() / "syscall") >> call && call == SYS_epoll_wait) {
        thread = std::stoi(entry.path().filename());
      }
    }
    return thread != 0;
  };
  if (!eventually(find)) {
    throw std::runtime_error("the daemon has no idle thread");
  }
  return thread;
}

}  // namespace

DaemonVictim::DaemonVictim(Daemon& daemon, std::function<bool()> done)
    : daemon_(daemon),
      tracee_(daemon.process().pid(), idle_serving_thread(daemon.process().pid()), daemon.dir()),
      finish_{.when_blocked = std::move(done)} {}

std::vector<Point> DaemonVictim::survey(bool ends_when_polling) {
  finish_.or_polling = ends_when_polling;
  auto points = tracee_.survey(finish_);
  tracee_.release();
  return points;
}

bool DaemonVictim::strike(const Point& point, Fault fault, const std::function<void()>& meanwhile) {
  const bool reached = tracee_.run_to(point, finish_);
  if (fault != Fault::kill) {
    meanwhile();
    tracee_.release();
  } else {
    tracee_.kill();
    daemon_.kill();
    meanwhile();
    daemon_.start();
  }
  return reached;
}

}  // namespace warren::test
