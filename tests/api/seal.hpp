#pragma once

#include <functional>

namespace warren::test {

/// The exit statuses of a process that breaks its seal.
inline constexpr int made_a_system_call = 71;
inline constexpr int allocated = 72;

/// Runs `body`, then ends the process: with 0 if it returns true, with 1 if it returns false, and
/// with one of the statuses above at its first system call or allocation.
[[noreturn]] void run_sealed(const std::function<bool()>& body);

}  // namespace warren::test
