#include "config/mistakes.hpp"

#include <fmt/core.h>

#include "cli/text.hpp"

namespace warren::config {

void Mistakes::raise(Errc code) const {
  if (by_line_.empty()) {
    return;
  }
  const std::string path = cli::label(path_);
  std::string report = fmt::format("nothing was applied, as {} has {}:", path,
                                   cli::counted(by_line_.size(), "mistake"));
  std::size_t shown = 0;
  for (const auto& [line, text] : by_line_) {
    if (shown++ == most_shown) {
      report += fmt::format("\nand {} more", by_line_.size() - most_shown);
      break;
    }
    report += fmt::format("\n{}:{}: {}", path, line, cli::printable(text));
  }
  throw Error(code, report);
}

}  // namespace warren::config
