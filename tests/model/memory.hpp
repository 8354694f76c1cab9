#pragma once

// Shared memory as the checker sees it. Outside an execution, these are ordinary loads and stores.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>

namespace warren::model {

using Site = std::source_location;

struct Word {
  void* address;
  std::size_t bytes;
};

enum class Fence : std::uint8_t {
  full,
  light,  ///< Orders like a full fence, but only against a heavy one.
  heavy,  ///< `membarrier`
};

/// May let other threads run.
void preempt() noexcept;

/// Preempts, and reads any value that coherence and happens-before allow.
std::uint64_t load(Word word, std::memory_order order, Site site) noexcept;
std::uint64_t load_latest(Word word, std::memory_order order, Site site) noexcept;
void store(Word word, std::uint64_t value, std::memory_order order, Site site) noexcept;
/// Whether a compare-and-swap succeeds on an older value, ahead of a store that this thread need
/// not see yet. That store then overwrites it.
bool overtakes(Word word, std::uint64_t expected, std::memory_order order, Site site) noexcept;
/// A read-modify-write.
void replace(Word word, std::uint64_t value, std::memory_order order, Site site) noexcept;
void fence(Fence kind, Site site) noexcept;

/// Blocks if the latest value's low half is `expected`.
void wait(Word word, std::uint32_t expected) noexcept;
bool wake_one(Word word) noexcept;

/// Says where messages are. Plain accesses there fail the execution if they race with any other.
void watch_payloads(std::span<const std::byte> bytes) noexcept;
void plain_read(std::span<const std::byte> bytes, Site site = Site::current()) noexcept;
/// Comes before the bytes are copied.
void plain_write(std::byte* to, std::span<const std::byte> from) noexcept;

}  // namespace warren::model
