#include "text/quantity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include "text/display.hpp"

namespace warren {
namespace {

using Units = std::map<std::string, double>;

/// Above this, a double skips whole numbers.
constexpr double largest = 0x1p53;

std::optional<double> scaled(std::string_view text, const Units& units) {
  double number = 0;
  const char* const last = std::to_address(text.end());
  const auto [end, error] =
      std::from_chars(std::to_address(text.begin()), last, number, std::chars_format::fixed);
  std::string unit(end, last);
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto found = units.find(unit);
  if (error != std::errc{} || found == units.end()) {
    return {};
  }
  const double value = number * found->second;
  return value >= 0 && value < largest ? std::optional(value) : std::nullopt;
}

[[noreturn]] void refuse(std::string_view text, std::string_view expected) {
  throw std::invalid_argument(fmt::format("{} is not {}", in_quotes(text), expected));
}

std::string rounded(double number, double step, std::span<const char* const> units) {
  for (; number >= 999.5 && units.size() > 1; units = units.subspan(1)) {
    number /= step;
  }
  return fmt::format("{:.3g}{}", number, units.front());
}

}  // namespace

std::string format_count(double count) {
  return rounded(count < 100 ? std::round(count * 10) / 10 : count, 1000,
                 std::array{"", "k", "M", "G", "T", "P", "E"});
}

std::string format_size(std::uint64_t bytes) {
  return rounded(static_cast<double>(bytes), 1024, std::array{"B", "K", "M", "G", "T", "P", "E"});
}

std::size_t parse_count(std::string_view text) {
  const std::optional<double> count = scaled(text, {{"", 1}});
  if (!count || *count < 1 || text.find('.') != std::string_view::npos) {
    refuse(text, "a whole number of 1 or more");
  }
  return static_cast<std::size_t>(*count);
}

std::size_t parse_count_or_zero(std::string_view text) {
  return text == "0" ? 0 : parse_count(text);
}

std::size_t parse_size(std::string_view text) {
  Units units{{"", 1}, {"b", 1}};
  for (const auto& [prefix, factor] : Units{{"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}}) {
    units[prefix] = units[prefix + "b"] = units[prefix + "ib"] = factor;
  }
  const std::optional<double> size = scaled(text, units);
  if (!size || *size != std::floor(*size)) {
    refuse(text, "a whole number of bytes, such as 4096, 64K, 256MiB or 1G");
  }
  return static_cast<std::size_t>(*size);
}

Timeout parse_duration(std::string_view text) {
  if (text == "forever") {
    return forever;
  }
  const std::optional<double> seconds =
      scaled(text, {{"us", 1e-6}, {"ms", 1e-3}, {"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}});
  if (!seconds) {
    refuse(text, "a duration, such as 500ms, 2s, 1.5m, 1h or forever");
  }
  // 70 times 1e-3 is a little over 0.07, which would not be the 70ms that a program declares.
  return std::chrono::duration<long double, std::nano>(std::round(*seconds * 1e9));
}

std::chrono::nanoseconds parse_span(std::string_view text, std::string_view least,
                                    std::string_view most) {
  const auto length = [](std::string_view word) { return parse_duration(word).value_or({}); };
  if (length(text) < length(least) || length(text) > length(most)) {
    refuse(text, fmt::format("from {} to {}", least, most));
  }
  return length(text);
}

}  // namespace warren
