#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace warren::test {

/// The empty string has no words; any other has one more than it has dots.
inline std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    words.push_back(text.substr(start, text.find('.', start) - start));
    start += words.back().size() + 1;
  }
  return words;
}

/// The definition of a topic match, by backtracking.
// NOLINTNEXTLINE(misc-no-recursion)
inline bool words_match(std::span<const std::string_view> pattern,
                        std::span<const std::string_view> key) {
  if (pattern.empty()) {
    return key.empty();
  }
  if (pattern[0] == "#") {
    return words_match(pattern.subspan(1), key) ||
           (!key.empty() && words_match(pattern, key.subspan(1)));
  }
  return !key.empty() && (pattern[0] == "*" || pattern[0] == key[0]) &&
         words_match(pattern.subspan(1), key.subspan(1));
}

inline bool topic_matches(std::string_view pattern, std::string_view key) {
  return words_match(words_of(pattern), words_of(key));
}

}  // namespace warren::test
