#pragma once

#include <chrono>
#include <functional>

namespace warren::test {

/// How long a test waits for what must happen. Only a failing test waits it out.
inline constexpr std::chrono::seconds patience{30};

/// Polls `condition` until it holds, and returns false if `deadline` passes first.
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              std::chrono::nanoseconds deadline = patience);

}  // namespace warren::test
