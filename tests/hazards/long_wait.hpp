#pragma once

#include <chrono>
#include <thread>

#include "crash/exhaustive.hpp"

namespace warren::test {

/// Lets time pass, where a test is about what must not happen meanwhile.
inline void wait_a_long_time() {
  std::this_thread::sleep_for(std::chrono::seconds(exhaustive() ? 60 : 2));
}

}  // namespace warren::test
