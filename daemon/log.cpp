#include "daemon/log.hpp"

namespace warren::daemon {

void Log::write(LogLevel level, const void* kind, std::string line) const {
  const std::lock_guard lock(mutex_);
  if (level == LogLevel::debug || rates_.admit(kind, line)) {
    sink_(level, line);
  }
}

}  // namespace warren::daemon
