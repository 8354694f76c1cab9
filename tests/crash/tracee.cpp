#include "crash/tracee.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <unordered_map>
#include <utility>

#include "crash/instruction.hpp"
#include "crash/ledger.hpp"
#include "support/child.hpp"
#include "support/eventually.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

void trace(__ptrace_request request, pid_t thread, std::uint64_t address, std::uint64_t data) {
  if (::ptrace(request, thread, address, data) != 0) {
    throw std::system_error(errno, std::generic_category(), "ptrace");
  }
}

template <class Function>
std::uint64_t address_of(Function* function) {
  return reinterpret_cast<std::uintptr_t>(function);
}

// A step costs a quarter as much when it wakes no other core.
class SharingOneCore {
 public:
  explicit SharingOneCore(pid_t thread) : thread_(thread) {
    ::sched_getaffinity(0, sizeof before_, &before_);
    cpu_set_t here{};
    CPU_SET(::sched_getcpu(), &here);
    allow(here);
  }
  SharingOneCore(const SharingOneCore&) = delete;
  SharingOneCore& operator=(const SharingOneCore&) = delete;
  ~SharingOneCore() { allow(before_); }

 private:
  void allow(const cpu_set_t& cores) const {
    ::sched_setaffinity(0, sizeof cores, &cores);
    ::sched_setaffinity(thread_, sizeof cores, &cores);
  }

  pid_t thread_;
  cpu_set_t before_{};
};

}  // namespace

std::string to_string(const Point& point) {
  return fmt::format("visit {} to {:#x} in {}", point.visit, point.offset, point.module);
}

bool can_trace() {
  const Child child(hang);
  try {
    const Tracee tracee(child.pid(), child.pid(), {});
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

Tracee::Tracee(pid_t process, pid_t thread, std::filesystem::path broker_dir)
    : process_(process), thread_(thread), broker_dir_(std::move(broker_dir)) {
  trace(PTRACE_SEIZE, thread_, 0, PTRACE_O_EXITKILL);
  interrupt();
  break_at(0, 0);
}

void Tracee::interrupt() const {
  trace(PTRACE_INTERRUPT, thread_, 0, 0);
  ::waitpid(thread_, nullptr, __WALL);
}

bool is_blocked(pid_t process, pid_t thread) {
  std::ifstream file(fmt::format("/proc/{}/task/{}/stat", process, thread));
  std::string line;
  std::getline(file, line);
  return line.find(") S ") != std::string::npos;
}

user_regs_struct Tracee::registers() const {
  user_regs_struct values{};
  trace(PTRACE_GETREGS, thread_, 0, reinterpret_cast<std::uintptr_t>(&values));
  return values;
}

// Debug registers belong to one thread and leave the code as it is. 0 is no breakpoint.
void Tracee::break_at(std::uint64_t first, std::uint64_t second) const {
  const auto set = [&](std::size_t number, std::uint64_t value) {
    trace(PTRACE_POKEUSER, thread_, offsetof(user, u_debugreg) + number * sizeof value, value);
  };
  constexpr std::size_t control = 7;
  set(0, first);
  set(1, second);
  set(control, (first != 0 ? 0b0001U : 0U) | (second != 0 ? 0b0100U : 0U));
}

// Lets the thread run to its next trap. False if it blocks for good first. Without
// `finish.when_blocked` the thread must not block.
bool Tracee::advance(bool one_step, const Finish& finish) {
  const auto request = one_step ? PTRACE_SINGLESTEP : PTRACE_CONT;
  trace(request, thread_, 0, 0);
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    int status = 0;
    if (::waitpid(thread_, &status, __WALL | (finish.when_blocked ? WNOHANG : 0)) == 0) {
      const auto waited = std::chrono::steady_clock::now() - start;
      if (is_blocked(process_, thread_) && finish.when_blocked() && is_blocked(process_, thread_)) {
        interrupt();
        return false;
      }
      if (waited > patience) {
        interrupt();
        throw std::runtime_error("the traced thread did not finish in time");
      }
      waited < 200us ? std::this_thread::yield() : std::this_thread::sleep_for(50us);
    } else if (!WIFSTOPPED(status)) {
      attached_ = false;
      throw std::runtime_error(fmt::format("the traced thread ended, status {:#x}", status));
    } else if (status >> 16 == PTRACE_EVENT_STOP) {
      trace(request, thread_, 0, 0);
    } else if (WSTOPSIG(status) == SIGTRAP) {
      return true;
    } else {
      trace(request, thread_, 0, WSTOPSIG(status));
    }
  }
}

std::uint64_t Tracee::load_address(const std::string& module) const {
  const auto first = std::ranges::find(mappings_, module, &MappedRange::path);
  if (first == mappings_.end()) {
    throw std::runtime_error("the traced process has not loaded " + module);
  }
  return first->begin;
}

const MappedRange* Tracee::mapping_of(std::uint64_t address) const {
  const auto found = std::ranges::upper_bound(mappings_, address, {}, &MappedRange::end);
  return found != mappings_.end() && found->begin <= address ? &*found : nullptr;
}

bool Tracee::is_shared(std::uint64_t address) const {
  const MappedRange* mapping = mapping_of(address);
  return mapping != nullptr && mapping->path.starts_with(broker_dir_.native());
}

void Tracee::run_to(void (*function)()) { run_to(address_of(function)); }

void Tracee::run_to(std::uint64_t address) {
  break_at(address, 0);
  advance(false, {});
  break_at(0, 0);
}

std::vector<Point> Tracee::survey(const Finish& finish) {
  const SharingOneCore faster(thread_);
  mappings_ = mappings_of(process_);
  std::unordered_map<std::uint64_t, Instruction> instructions;
  std::unordered_map<std::uint64_t, unsigned> visits;
  std::vector<Point> points;
  bool follows_effect = true;
  // A thread that was interrupted in a system call goes back into it on its first step.
  bool may_block = true;

  for (auto now = registers(); now.rip != address_of(finish.function); now = registers()) {
    const Instruction& next = instructions.try_emplace(now.rip, thread_, now.rip).first->second;
    if (finish.or_polling && next.is_system_call() && now.rax == SYS_epoll_wait &&
        finish.when_blocked()) {
      break;
    }
    const unsigned visit = ++visits[now.rip];
    const bool body = now.rip == address_of(write_body) || now.rip == address_of(is_whole);
    bool visible = next.is_system_call() || body;
    bool effect = visible;
    for (const auto& access : next.accesses()) {
      if (is_shared(access.address(now))) {
        visible = true;
        effect |= access.writes;
      }
    }
    if (visible) {
      const std::string& module = mapping_of(now.rip)->path;
      points.push_back({module, now.rip - load_address(module), visit, next.is_system_call(),
                        std::exchange(follows_effect, effect)});
    }

    if (body) {
      run_to(static_cast<std::uint64_t>(::ptrace(PTRACE_PEEKDATA, thread_, now.rsp, nullptr)));
    } else if (next.repeats()) {
      run_to(now.rip + next.length());
    } else if (!advance(true, std::exchange(may_block, false) || next.is_system_call()
                                  ? finish
                                  : Finish{})) {
      break;
    }
    if (next.is_system_call() &&
        (now.rax == SYS_mmap || now.rax == SYS_munmap || now.rax == SYS_mremap)) {
      mappings_ = mappings_of(process_);
    }
  }
  return points;
}

bool Tracee::run_to(const Point& point, const Finish& finish) {
  mappings_ = mappings_of(process_);
  const std::uint64_t address = load_address(point.module) + point.offset;
  break_at(address, address_of(finish.function));
  unsigned visit = 0;
  while (visit < point.visit && advance(false, finish) && registers().rip == address) {
    ++visit;
  }
  break_at(0, 0);
  return visit == point.visit;
}

void Tracee::release() noexcept {
  if (!std::exchange(attached_, false)) {
    return;
  }
  // A step that was interrupted in a system call leaves its trap pending, and that would be fatal
  // to an untraced thread. It is delivered, and so discarded, before the thread runs again.
  siginfo_t pending{};
  __ptrace_peeksiginfo_args first{.off = 0, .flags = 0, .nr = 1};
  if (::ptrace(PTRACE_PEEKSIGINFO, thread_, &first, &pending) == 1 && pending.si_signo == SIGTRAP) {
    ::ptrace(PTRACE_CONT, thread_, nullptr, nullptr);
    ::waitpid(thread_, nullptr, __WALL);
  }
  ::ptrace(PTRACE_DETACH, thread_, nullptr, nullptr);
}

void Tracee::kill() {
  attached_ = false;
  ::kill(process_, SIGKILL);
  // Until its tracer has collected a thread, the process cannot be collected.
  if (thread_ != process_) {
    ::waitpid(thread_, nullptr, __WALL);
  }
}

}  // namespace warren::test
