#include "support/eventually.hpp"

#include <algorithm>
#include <thread>

namespace warren::test {

bool eventually(const std::function<bool()>& condition, std::chrono::nanoseconds deadline) {
  using namespace std::chrono_literals;
  const auto end = std::chrono::steady_clock::now() + deadline;
  for (auto pause = 20us; std::chrono::steady_clock::now() < end;
       pause = std::min(pause * 2, 5000us)) {
    if (condition()) {
      return true;
    }
    std::this_thread::sleep_for(pause);
  }
  return condition();
}

}  // namespace warren::test
