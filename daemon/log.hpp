#pragma once

#include <functional>
#include <mutex>
#include <warren/broker.hpp>

#include "shm/clock.hpp"
#include "shm/fail.hpp"
#include "text/log_rates.hpp"

namespace warren::daemon {

/// Safe to share among threads. Above the debug level, each kind of line is held to a rate.
class Log {
 public:
  using Sink = std::function<void(LogLevel, std::string_view)>;

  explicit Log(Sink sink) noexcept : sink_(std::move(sink)) {}

  template <class... Args>
  void operator()(LogLevel level, fmt::format_string<const Args&...> format,
                  const Args&... args) const {
    write(level, fmt::string_view(format).data(), text(format, args...));
  }

 private:
  void write(LogLevel level, const void* kind, std::string line) const;

  Sink sink_;
  mutable std::mutex mutex_;
  mutable LogRates rates_;
};

}  // namespace warren::daemon
