#include "note.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "text/display.hpp"

namespace warren::cli {

void show_status(std::string_view status) {
  static std::size_t shown = 0;
  if ((shown > 0 || !status.empty()) && ::isatty(STDERR_FILENO) == 1) {
    std::fputs(fmt::format("{:{}}\r", status, std::max(shown, status.size())).c_str(), stderr);
    shown = status.size();
  }
}

void note(std::string_view message) {
  show_status("");
  std::fputs(fmt::format("warren: {}\n", printable(message)).c_str(), stderr);
}

}  // namespace warren::cli
