#pragma once

#include <filesystem>

namespace warren::test {

/// Lets each kind of timed wait run out on the broker in `dir`, and expects none to end early by
/// the steady clock. One that is extended again and again never returns.
void expect_timed_waits_to_hold(const std::filesystem::path& dir);

}  // namespace warren::test
