#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

namespace warren {

/// Holds each kind of line in a log to a rate, so that no client can fill the disk.
class LogRates {
 public:
  /// Whether to write `line`, to which it adds what was or will be left out. `kind` is any address
  /// that such lines share.
  bool admit(const void* kind, std::string& line) {
    Rate& rate = rates_[kind];
    if (const auto now = std::chrono::steady_clock::now(); now >= rate.window_ends) {
      rate.window_ends = now + window;
      rate.written = 0;
    }
    if (rate.written == lines_per_window) {
      ++rate.left_out;
      return false;
    }
    if (const std::uint64_t count = std::exchange(rate.left_out, 0); count != 0) {
      line += " (" + std::to_string(count) + " lines like this were left out)";
    }
    if (++rate.written == lines_per_window) {
      line += " (further lines like this are left out for a few seconds)";
    }
    return true;
  }

 private:
  static constexpr std::uint64_t lines_per_window = 30;
  static constexpr std::chrono::seconds window{10};

  struct Rate {
    std::chrono::steady_clock::time_point window_ends{};
    std::uint64_t written = 0;
    std::uint64_t left_out = 0;
  };

  std::map<const void*, Rate> rates_;
};

}  // namespace warren
