#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "activity.hpp"
#include "table.hpp"

// The tables of `warren top`, before they are sorted or fitted to a screen.
namespace warren::cli {

enum class Tab : std::uint8_t { queues, exchanges, clients, bridges };
inline constexpr std::array<std::string_view, 4> tab_names{"queues", "exchanges", "clients",
                                                           "bridges"};

struct Sheet {
  struct Heading {
    /// In lower case; a column with none cannot be sorted by.
    std::string name;
    /// The first column has a name in each row, and gets the width that the others leave.
    Column column;
  };
  struct Row {
    /// The same from look to look.
    std::string id;
    std::string_view name;
    Line cells{};
    /// For each cell; the highest comes first.
    std::vector<double> ranks{};
    /// A table of what lies behind the row.
    std::function<Sheet()> details{};
  };

  std::vector<Heading> headings;
  std::vector<Row> rows{};
};

/// The rows whose names contain `filter`. It refers to `activity`.
Sheet sheet_of(const Activity& activity, Tab tab, std::string_view filter, std::size_t spark_width);

}  // namespace warren::cli
