#include "daemon/log.hpp"

namespace warren::daemon {

void Log::write(LogLevel level, const void* kind, std::string line) const {
  constexpr std::uint64_t lines_per_window = 30;
  constexpr std::chrono::seconds window(10);
  const std::lock_guard lock(mutex_);
  if (level != LogLevel::debug) {
    Rate& rate = rates_[kind];
    if (const shm::Time now = shm::Clock::now(); now >= rate.window_ends) {
      rate.window_ends = now + window;
      rate.written = 0;
    }
    if (rate.written == lines_per_window) {
      ++rate.left_out;
      return;
    }
    if (const std::uint64_t count = std::exchange(rate.left_out, 0); count != 0) {
      line += text(" ({} lines like this were left out)", count);
    }
    if (++rate.written == lines_per_window) {
      line += " (further lines like this are left out for a few seconds)";
    }
  }
  sink_(level, line);
}

}  // namespace warren::daemon
