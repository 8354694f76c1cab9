#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace warren::test {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// How many entries a directory has.
std::size_t entries_in(const std::filesystem::path& dir);
/// The memory that the files under `dir` take, not counting their holes.
std::size_t bytes_under(const std::filesystem::path& dir);
/// The memory of a process that is neither shared nor a file's.
std::size_t private_bytes(pid_t process);
/// How often the threads of a process have given up or lost a core.
std::size_t context_switches(pid_t process);

struct MappedRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  bool writable = false;
  std::uint64_t offset = 0;
  std::string path;

  bool operator==(const MappedRange&) const = default;
};

/// In the order of their addresses.
std::vector<MappedRange> mappings_of(pid_t process);

}  // namespace warren::test
