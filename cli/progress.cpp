#include "progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "note.hpp"
#include "text/display.hpp"

namespace warren::cli {

Progress::Progress(std::string action)
    : action_(std::move(action)),
      next_(std::chrono::steady_clock::now() + std::chrono::seconds(1)) {}

Progress::~Progress() { show_status(""); }

void Progress::update(std::uint64_t messages, std::uint64_t done, std::uint64_t whole) {
  if (action_.empty() || std::chrono::steady_clock::now() < next_) {
    return;
  }
  next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
  show_status(
      fmt::format("{} {}{}", action_, counted(messages, "message"),
                  whole > 0 ? fmt::format(" ({}%)", 100 * std::min(done, whole) / whole) : ""));
}

}  // namespace warren::cli
