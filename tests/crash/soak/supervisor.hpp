#pragma once

#include <cstdint>

namespace warren::test::soak {

struct Plan {
  std::uint64_t seed = 1;
  std::uint64_t kills = 1000;
  std::uint64_t messages = 5'000'000;
};

/// Runs every role against a real daemon while killing and stopping them all, and prints what it
/// saw. Throws at the first broken promise. The seed fixes every choice, but not the scheduling.
void supervise(const Plan& plan);

}  // namespace warren::test::soak
