#include "config/mistakes.hpp"

#include <fmt/core.h>

#include "text/display.hpp"

namespace warren::config {

void Mistakes::raise(Errc code) const {
  if (by_line_.empty()) {
    return;
  }
  const std::string path = label(path_);
  std::string report =
      fmt::format("nothing was applied, as {} has {}:", path, counted(by_line_.size(), "mistake"));
  std::size_t shown = 0;
  for (const auto& [line, text] : by_line_) {
    if (shown++ == most_shown) {
      report += fmt::format("\nand {} more", by_line_.size() - most_shown);
      break;
    }
    report += fmt::format("\n{}:{}: {}", path, line, printable(text));
  }
  throw Error(code, report);
}

}  // namespace warren::config
