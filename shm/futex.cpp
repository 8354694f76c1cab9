#include "shm/futex.hpp"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

namespace warren::shm {

static_assert(std::endian::native == std::endian::little, "a futex is the low half of its word");

void futex_wait(Atomic<std::uint64_t>& word, std::uint64_t expected, Time deadline) noexcept {
  timespec left{};
  if (deadline != never) {
    left = to_timespec(std::max(deadline - Clock::now(), Duration::zero()));
  }
  syscall(SYS_futex, &word, FUTEX_WAIT, static_cast<std::uint32_t>(expected),
          deadline == never ? nullptr : &left);
}

bool futex_wake(Atomic<std::uint64_t>& word) noexcept {
  return syscall(SYS_futex, &word, FUTEX_WAKE, 1) > 0;
}

void futex_wake_all(Atomic<std::uint64_t>& word) noexcept {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT32_MAX);
}

bool accept_remote_fences() noexcept {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0) == 0;
}

bool fence_all() noexcept {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0) == 0;
}

}  // namespace warren::shm
