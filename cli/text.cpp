#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

namespace warren::cli {

std::string in_quotes(std::string_view text) { return fmt::format("{:?}", text); }

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\n\t\"\\"), text.size());
    const std::string escaped = in_quotes(text.substr(0, end));
    const std::string_view kept = text.substr(end, 1);
    result.append(escaped, 1, escaped.size() - 2).append(kept);
    text.remove_prefix(end + kept.size());
  }
  return result;
}

std::string label(std::string_view name) {
  std::string escaped = in_quotes(name);
  const bool plain = !name.empty() && escaped.size() == name.size() + 2 &&  //
                     !name.starts_with(' ') && !name.ends_with(' ');
  return plain ? std::string(name) : escaped;
}

void note(std::string_view message) {
  std::fputs(fmt::format("warren: {}\n", printable(message)).c_str(), stderr);
}

}  // namespace warren::cli
