#pragma once

#include <cstdint>

#include "shm/atomic.hpp"
#include "shm/clock.hpp"

namespace warren::shm {

/// Sleeps if the low half of `word` is that of `expected`. It may return early.
void futex_wait(Atomic<std::uint64_t>& word, std::uint64_t expected, Time deadline) noexcept;

/// Whether a thread was asleep on `word`.
bool futex_wake(Atomic<std::uint64_t>& word) noexcept;
void futex_wake_all(Atomic<std::uint64_t>& word) noexcept;

/// Lets `fence_all` reach this process, and says whether the kernel allows it. In a process with
/// threads, the first call can take milliseconds.
bool accept_remote_fences() noexcept;

/// Runs a full fence on every thread of every process that accepts it; false if it is forbidden.
bool fence_all() noexcept;

}  // namespace warren::shm
