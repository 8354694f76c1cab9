#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace warren::cli {

enum class Style : std::uint8_t { plain, heading, faint, good, warning, alarm, accent };

/// Text that is safe on a terminal, and has no newline or tab.
struct Cell {
  std::string text;
  Style style = Style::plain;
};
using Line = std::vector<Cell>;

struct Column {
  std::size_t width = 0;
  bool right = false;
};

/// Widens `columns` to hold `row`.
void fit(std::span<Column> columns, std::span<const Cell> row);

/// Pads or clips each cell to its column, with `gap` spaces between. A column of no width is left
/// out.
Line align(std::span<const Column> columns, std::span<const Cell> row, std::size_t gap);

/// One line for standard output.
std::string painted(const Line& line);

bool output_is_terminal();
/// On a terminal that is not dumb, unless `$NO_COLOR` is set.
bool colour_is_wanted();

}  // namespace warren::cli
