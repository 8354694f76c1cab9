#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "parser.hpp"
#include "text/display.hpp"

namespace warren::cli {

/// An option that takes one of a few words, spelt with '-' or '_'.
template <class Value, class Target>
Flag add_choice(const Verb& verb, const std::string& name, const std::string& help, Target& target,
                const std::vector<std::pair<std::string, Value>>& choices) {
  std::string type;
  std::string list;
  for (const auto& [word, value] : choices) {
    type += (type.empty() ? "" : "|") + word;
    list += (list.empty() ? "" : ", ") + word;
  }
  return verb.value(name, type, help, target, [choices, list](std::string word) {
    std::ranges::replace(word, '_', '-');
    const auto found = std::ranges::find(choices, word, &std::pair<std::string, Value>::first);
    if (found == choices.end()) {
      throw std::invalid_argument(fmt::format("{} is not one of {}", in_quotes(word), list));
    }
    return found->second;
  });
}

}  // namespace warren::cli
