#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results.hpp"

namespace bench {
namespace {

using Cells = std::vector<std::string>;

/// The first line is the heading. Columns with nothing under theirs are left out.
std::string table(const std::vector<Cells>& lines) {
  if (lines.size() == 1) {
    return "";
  }
  std::vector<std::string> text(lines.size() + 1, "|");
  for (std::size_t column = 0; column < lines.front().size(); ++column) {
    std::size_t width = 0;
    for (const Cells& cells : std::span(lines).subspan(1)) {
      width = std::max(width, cells[column].size());
    }
    if (width == 0) {
      continue;
    }
    width = std::max(width, lines.front()[column].size());
    for (std::size_t line = 0; line < lines.size(); ++line) {
      text[line == 0 ? 0 : line + 1] += fmt::format(" {:{}} |", lines[line][column], width);
    }
    text[1] += std::string(width + 2, '-') + "|";
  }
  return fmt::format("{}\n\n", fmt::join(text, "\n"));
}

/// Three significant digits, or more before the point.
std::string number(double value) {
  const double size = std::abs(value);
  const double digits = std::isnormal(size) ? std::floor(std::log10(size)) + 1 : 3;
  return fmt::format("{:.{}f}", value, static_cast<int>(std::clamp(3 - digits, 0.0, 6.0)));
}

std::string amount(double value, const std::string& unit) {
  if (unit == "ns" && std::abs(value) >= 10'000) {
    return number(value / 1000) + " us";
  }
  return unit.empty() ? number(value) : fmt::format("{} {}", number(value), unit);
}

std::string latency(const Measurement& measured, double percentile) {
  const auto index =
      static_cast<std::size_t>(std::ranges::find(percentiles, percentile) - percentiles.begin());
  return index < measured.latencies_ns.size() ? amount(measured.latencies_ns[index], "ns") : "";
}

Cells cells_of(const Measurement& measured) {
  const bool streamed = measured.latencies_ns.empty() && measured.slices > 0;
  const double bytes_per_ns = static_cast<double>(measured.size) / measured.cost_ns;
  return {measured.row,
          measured.slices > 0 ? measured.regime : "none steady",
          latency(measured, 50),
          latency(measured, 99),
          latency(measured, 99.9),
          streamed ? amount(measured.cost_ns, "ns") : "",
          streamed ? number(1000 / measured.cost_ns) : "",
          streamed && measured.size > 0 ? number(bytes_per_ns) : "",
          std::to_string(measured.slices),
          std::to_string(measured.dropped)};
}

const Cells finding_heading{"figure", "regime", "value", "against", "result", "target", "verdict"};

Cells cells_of(const Finding& found, const std::string& prefix = "") {
  Cells cells{
      prefix + found.subject, found.regime, amount(found.value, found.unit), "", "", "", ""};
  const std::string unit = found.against.empty() || found.excess ? found.unit : "x";
  if (!found.against.empty()) {
    cells[3] = found.against + ": " + amount(found.baseline, found.unit);
    cells[4] = fmt::format("{}{}", found.excess && found.result() >= 0 ? "+" : "",
                           amount(found.result(), unit));
  }
  if (found.limit) {
    cells[5] = fmt::format("{} {}{} {}", found.upper ? "<=" : ">=", found.excess ? "+" : "",
                           *found.limit, unit);
    cells[6] = found.met() ? "met" : "MISSED";
  }
  return cells;
}

}  // namespace

std::string to_markdown(const Section& section) {
  std::vector<Cells> measurements{
      {"row", "regime", "p50", "p99", "p99.9", "each", "M msg/s", "GB/s", "slices", "dropped"}};
  for (const Measurement& measured : section.measurements) {
    measurements.push_back(cells_of(measured));
  }
  std::vector<Cells> findings{finding_heading};
  for (const Finding& found : section.findings) {
    findings.push_back(cells_of(found));
  }
  return fmt::format("## {}\n\n{}.{}{}\n\n{}{}", section.name, section.about,
                     section.note.empty() ? "" : " ", section.note, table(measurements),
                     table(findings));
}

std::string targets_to_markdown(std::span<const Section> sections) {
  std::vector<Cells> lines{finding_heading};
  for (const Section& section : sections) {
    for (const Finding& found : section.findings) {
      if (found.limit) {
        lines.push_back(cells_of(found, section.name + ": "));
      }
    }
  }
  return lines.size() == 1 ? "" : "## Targets\n\n" + table(lines);
}

}  // namespace bench
