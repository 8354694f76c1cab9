#pragma once

#include <functional>
#include <warren/broker.hpp>

#include "shm/fail.hpp"

namespace warren::daemon {

class Log {
 public:
  using Sink = std::function<void(LogLevel, std::string_view)>;

  explicit Log(Sink sink) noexcept : sink_(std::move(sink)) {}

  template <class... Args>
  void operator()(LogLevel level, fmt::format_string<const Args&...> format,
                  const Args&... args) const {
    sink_(level, text(format, args...));
  }

 private:
  Sink sink_;
};

}  // namespace warren::daemon
