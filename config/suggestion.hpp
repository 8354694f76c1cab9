#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warren::config {

using Words = std::vector<std::string_view>;

/// The one of `known` that `word` is most likely a slip for.
std::optional<std::string_view> closest(std::string_view word, const Words& known);

/// What to say after an unknown `word`: the closest of `known`, or else all of them.
std::string suggestion(std::string_view word, const Words& known);

/// Where `word` is in `known`. Throws `std::invalid_argument`, with a suggestion.
std::size_t index_of(std::string_view word, const Words& known);

/// The names of the values of an enumeration.
template <class Enum>
Words names_up_to(Enum last) {
  Words names;
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    names.push_back(to_string(static_cast<Enum>(value)));
  }
  return names;
}

}  // namespace warren::config
