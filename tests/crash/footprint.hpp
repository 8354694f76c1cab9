#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>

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

}  // namespace warren::test
