#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "method/slices.hpp"
#include "rows/catalogue.hpp"

namespace bench {

/// The percentiles that are kept, for the chart; the table shows three of them.
inline constexpr std::array percentiles{10.0, 25.0, 50.0, 75.0, 90.0, 95.0,
                                        98.0, 99.0, 99.5, 99.8, 99.9};

/// One row in one regime.
struct Measurement {
  std::string row;
  std::string regime;  ///< Empty for a row without a steady slice.
  std::size_t slices = 0;
  std::size_t dropped = 0;  ///< In all regimes.
  std::size_t size = 0;     ///< 0 for mixed sizes too.
  /// For `percentiles`, as far as there are samples for them; empty unless messages are timed.
  std::vector<double> latencies_ns{};
  double cost_ns = 0;
  double load = 0;
};

/// A figure beside what it is compared with, and beside its target.
struct Finding {
  std::string subject;
  std::string regime;
  std::string unit;
  double value;
  std::string against{};
  double baseline = 0;
  bool excess = false;
  bool upper = true;
  std::optional<double> limit{};

  /// What the limit applies to: the ratio, the excess or the value itself.
  double result() const {
    if (against.empty()) {
      return value;
    }
    return excess ? value - baseline : value / baseline;
  }
  bool met() const { return upper ? result() <= *limit : result() >= *limit; }
};

/// All that came of a trial or a survey.
struct Section {
  std::string name;
  std::string about;
  std::vector<Measurement> measurements{};
  std::vector<Finding> findings{};
  /// The floor round a survey, or why there are no figures.
  std::string note{};
};

/// `outcomes` has one for each row, and then the floor's.
Section summarise(const Trial& trial, std::span<const Outcome> outcomes);
Section summarise(const Survey& survey, std::span<const double> values);

/// Markdown, aligned so that it also reads well in a terminal.
std::string to_markdown(const Section& section);
/// The findings that have a target.
std::string targets_to_markdown(std::span<const Section> sections);
std::string to_json(std::span<const Section> sections, const std::string& machine);

}  // namespace bench
