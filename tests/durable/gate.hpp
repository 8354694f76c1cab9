#pragma once

// The gate is a library that is preloaded into warrend. Before each call that changes something
// under one directory, it sends a `DiskCall` to the test and waits for an errno, or 0 to go ahead.

#include <array>
#include <cstdint>
#include <string_view>

namespace warren::test {

/// Names that directory. The test listens at the same path with `gate_suffix` after it.
inline constexpr const char* gate_variable = "WARREN_TEST_DISK";
inline constexpr const char* gate_suffix = ".gate";

struct DiskCall {
  enum class Kind : std::uint8_t { write, sync, sync_directory, resize, rename, link, mkdir };

  Kind kind{};
  /// For a call on a descriptor.
  std::uint64_t inode = 0;
  /// For a write.
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::array<char, 256> path{};

  std::string_view name() const {
    const std::string_view whole = path.data();
    return whole.substr(whole.rfind('/') + 1);
  }
};

}  // namespace warren::test
