#pragma once

// The memory model that the protocols in this folder are written against. The model checker
// compiles them with its own version of this file and of futex.cpp.

#include <atomic>
#include <cstdint>

namespace warren::shm {

template <class T>
using Atomic = std::atomic<T>;
static_assert(Atomic<std::uint64_t>::is_always_lock_free);

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;

/// Orders earlier stores before later loads. On ARM64 a compare-and-swap does not.
inline void full_fence() noexcept { std::atomic_thread_fence(std::memory_order_seq_cst); }

/// Stands where a full fence would, for a thread that its partner fences through `fence_all`.
inline void compiler_fence() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace warren::shm
