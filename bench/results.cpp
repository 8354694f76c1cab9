#include "results.hpp"

#include <algorithm>

namespace bench {
namespace {

Measurement measurement(const std::string& row, const Work& work, const Outcome& outcome,
                        Regime regime) {
  const Tally& tally = outcome.in(regime);
  Measurement made{.row = row,
                   .regime = std::string(to_string(regime)),
                   .slices = tally.slices(),
                   .dropped = outcome.dropped,
                   .size = work.mixed ? 0 : work.size,
                   .cost_ns = tally.cost_ns(),
                   .load = tally.load()};
  const auto samples = static_cast<double>(tally.latencies().samples());
  for (const double percentile : percentiles) {
    if (samples * (100 - percentile) >= 100 || (samples > 0 && percentile <= 50)) {
      made.latencies_ns.push_back(tally.latencies().percentile_ns(percentile / 100));
    }
  }
  return made;
}

struct Value {
  const char* metric;
  const char* unit;
  double amount;
};

Value value_of(Metric metric, const Tally& tally) {
  switch (metric) {
    case Metric::p50:
      return {"p50", "ns", tally.latencies().percentile_ns(0.5)};
    case Metric::p99:
      return {"p99", "ns", tally.latencies().percentile_ns(0.99)};
    case Metric::rate:
      return {"rate", "M msg/s", 1000 / tally.cost_ns()};
    case Metric::cost:
      return {"cost", "ns", tally.cost_ns()};
    case Metric::load:
      break;
  }
  return {"CPU", "%", 100 * tally.load()};
}

/// Compares within each regime in which both rows have slices.
void compare(Section& section, const std::string& row, const Comparison& comparison,
             const Outcome& own, const Outcome& other) {
  for (const Regime regime : regimes) {
    const Target& target = comparison.target;
    const std::optional<double> limit = regime == Regime::far ? target.far : target.near;
    if (own.in(regime).slices() == 0 || other.in(regime).slices() == 0 ||
        (comparison.against.empty() && !limit)) {
      continue;
    }
    const Value value = value_of(comparison.metric, own.in(regime));
    section.findings.push_back({row + " " + value.metric, std::string(to_string(regime)),
                                value.unit, value.amount, comparison.against,
                                value_of(comparison.metric, other.in(regime)).amount,
                                comparison.excess, target.upper, limit});
  }
}

void add_measurements(Section& section, const std::string& row, const Work& work,
                      const Outcome& outcome) {
  const std::size_t before = section.measurements.size();
  for (const Regime regime : regimes) {
    if (outcome.in(regime).slices() > 0) {
      section.measurements.push_back(measurement(row, work, outcome, regime));
    }
  }
  if (section.measurements.size() == before && outcome.dropped > 0) {
    section.measurements.push_back({.row = row, .regime = "", .dropped = outcome.dropped});
  }
}

}  // namespace

Section summarise(const Trial& trial, std::span<const Outcome> outcomes) {
  Section section{trial.name, trial.about};
  add_measurements(section, "floor", {.size = 0}, outcomes.back());
  for (std::size_t i = 0; i < trial.rows.size(); ++i) {
    const Row& row = trial.rows[i];
    add_measurements(section, row.name, row.contender.work, outcomes[i]);
    for (const Comparison& comparison : row.comparisons) {
      const std::string& against = comparison.against.empty() ? row.name : comparison.against;
      const auto other = std::ranges::find(trial.rows, against, &Row::name);
      if (other != trial.rows.end() || against == "floor") {
        compare(section, row.name, comparison, outcomes[i], outcomes[other - trial.rows.begin()]);
      }
    }
  }
  return section;
}

Section summarise(const Survey& survey, std::span<const double> values) {
  Section section{survey.name, survey.about};
  for (std::size_t i = 0; i < survey.figures.size(); ++i) {
    const auto& [name, unit, target, against] = survey.figures[i];
    section.findings.push_back({.subject = name,
                                .regime = "",
                                .unit = unit,
                                .value = values[i],
                                .against = against ? survey.figures[*against].name : "",
                                .baseline = against ? values[*against] : 0,
                                .upper = target.upper,
                                .limit = target.near});
  }
  return section;
}

}  // namespace bench
