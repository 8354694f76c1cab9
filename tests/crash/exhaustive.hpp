#pragma once

#include <cstdlib>

namespace warren::test {

/// With WARREN_EXHAUSTIVE set, tests try every case and wait as long as a real system would.
inline bool exhaustive() { return std::getenv("WARREN_EXHAUSTIVE") != nullptr; }

}  // namespace warren::test
