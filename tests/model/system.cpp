// What the product asks of the kernel and the C library, where the checker must have a say.

#include <sys/syscall.h>
#include <unistd.h>

#include "model/checker.hpp"
#include "shm/futex.hpp"

namespace warren::shm {

// No scenario has a deadline, so a lost wake-up is a deadlock.
void futex_wait(Atomic<std::uint64_t>& word, std::uint64_t expected, Time) noexcept {
  model::wait(word.word(), expected);
}

bool futex_wake(Atomic<std::uint64_t>& word) noexcept { return model::wake_one(word.word()); }

void futex_wake_all(Atomic<std::uint64_t>& word) noexcept {
  while (futex_wake(word)) {
  }
}

bool accept_remote_fences() noexcept { return true; }

bool fence_all() noexcept {
  model::fence(model::Fence::heavy, model::Site::current());
  return true;
}

}  // namespace warren::shm

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

/// Time stands still in an execution, so that it can be repeated.
int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (warren::model::is_executing()) {
    *time = {1000, 0};
    return 0;
  }
  return static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
}

void* __real_memcpy(void* to, const void* from, std::size_t bytes);

/// The product writes every payload with memcpy.
void* __wrap_memcpy(void* to, const void* from, std::size_t bytes) {
  warren::model::plain_write(static_cast<std::byte*>(to),
                             {static_cast<const std::byte*>(from), bytes});
  return __real_memcpy(to, from, bytes);
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
