#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace warren::cli {

/// A line on standard error, if that is a terminal, which appears once work has taken a second and
/// is erased at its end.
class Progress {
 public:
  /// `action` is such as "published". An empty one shows nothing.
  explicit Progress(std::string action);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// `done` and `whole` measure the work in any unit, where its size is known.
  void update(std::uint64_t messages, std::uint64_t done = 0, std::uint64_t whole = 0);

 private:
  std::string action_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace warren::cli
