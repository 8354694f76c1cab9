#pragma once

#include <cstddef>
#include <cstdint>

namespace warren::shm {

inline constexpr std::size_t line_bytes = 64;

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t power_of_two) noexcept {
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

/// One step of a spin.
inline void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");
#endif
}

/// Asks for a cache line in the exclusive state. It never faults.
inline void prefetch_for_write(const void* address) noexcept {
#if defined(__x86_64__)
  // The builtin gives a read prefetch unless the whole build targets newer processors.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

/// How far ahead a stream asks for its lines, to cover the time that they take to change cores.
inline constexpr std::size_t fetch_ahead_bytes = 32 * line_bytes;

/// Asks for each line from `from` until `to`.
inline void prefetch_for_write(const std::byte* from, const std::byte* to) noexcept {
  for (std::ptrdiff_t offset = 0; offset < to - from; offset += line_bytes) {
    prefetch_for_write(from + offset);
  }
}

/// Tells live threads apart, at the cost of a register read.
inline const void* this_thread() noexcept { return __builtin_thread_pointer(); }

}  // namespace warren::shm
