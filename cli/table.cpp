#include "table.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "text/display.hpp"

namespace warren::cli {

bool colour_is_wanted() {
  const char* refusal = std::getenv("NO_COLOR");
  const char* term = std::getenv("TERM");
  return output_is_terminal() && (refusal == nullptr || *refusal == '\0') && term != nullptr &&
         std::string_view(term) != "dumb";
}

bool output_is_terminal() {
  static const bool terminal = ::isatty(STDOUT_FILENO) == 1;
  return terminal;
}

void fit(std::span<Column> columns, std::span<const Cell> row) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].width = std::max(columns[i].width, width_of(row[i].text));
  }
}

Line align(std::span<const Column> columns, std::span<const Cell> row, std::size_t gap) {
  Line line;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].width == 0) {
      continue;
    }
    std::string text = clipped(row[i].text, columns[i].width);
    const std::size_t spare = columns[i].width - width_of(text);
    if (columns[i].right) {
      text.insert(0, spare, ' ');
    }
    if (i + 1 < columns.size()) {
      text.append(gap + (columns[i].right ? 0 : spare), ' ');
    }
    line.push_back({std::move(text), row[i].style});
  }
  return line;
}

std::string painted(const Line& line) {
  static const bool colour = colour_is_wanted();
  constexpr std::array codes{"", "1", "2", "32", "33", "1;31", "36"};
  std::string text;
  for (const Cell& cell : line) {
    if (colour && cell.style != Style::plain) {
      text.append("\x1b[").append(codes.at(static_cast<std::size_t>(cell.style))).append("m");
      text.append(cell.text).append("\x1b[m");
    } else {
      text += cell.text;
    }
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text + '\n';
}

}  // namespace warren::cli
