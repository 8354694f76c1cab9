#include "config/suggestion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "text/display.hpp"

namespace warren::config {
namespace {

/// The bytes to insert, delete or replace to make one word the other, ignoring case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(to[i]));
      const std::size_t best = std::min({row[i] + 1, row[i + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[i + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> closest(std::string_view word, const Words& known) {
  std::optional<std::string_view> best;
  std::size_t to_beat = std::min(word.size(), 2 + (word.size() / 4));
  for (const std::string_view candidate : known) {
    if (const std::size_t distance = edit_distance(word, candidate); distance < to_beat) {
      best = candidate;
      to_beat = distance;
    }
  }
  return best;
}

std::string suggestion(std::string_view word, const Words& known) {
  if (const auto best = closest(word, known)) {
    return fmt::format("did you mean {}?", in_quotes(*best));
  }
  return fmt::format("choose from {}", fmt::join(known, ", "));
}

std::size_t index_of(std::string_view word, const Words& known) {
  const auto found = std::ranges::find(known, word);
  if (found == known.end()) {
    throw std::invalid_argument(
        fmt::format("{} is not known here; {}", in_quotes(word), suggestion(word, known)));
  }
  return static_cast<std::size_t>(found - known.begin());
}

}  // namespace warren::config
