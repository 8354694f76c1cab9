#pragma once

#include <array>
#include <optional>
#include <string>

#include "screen.hpp"
#include "sheets.hpp"

namespace warren::cli {

/// What `warren top` shows, and what its keys do.
class Dashboard {
 public:
  /// Throws `std::invalid_argument` if `tab` has no column `sort`.
  Dashboard(std::string dir, Tab tab, const std::optional<std::string>& sort, std::string filter);

  /// Without a height it has every row, and nothing that serves the keys. `fault` is why the last
  /// look failed.
  Frame frame(const Activity& activity, std::size_t width, std::optional<std::size_t> height,
              const std::string& fault);

  /// False for a key that quits.
  bool press(Key key);

 private:
  struct Order {
    std::size_t column = 0;
    bool reversed = false;
  };

  Order& order() { return orders_.at(static_cast<std::size_t>(tab_)); }
  void edit_filter(Key key);
  void sort_by_next(int step);
  void unselect();
  Line tabs(const Activity& activity, const Sheet& sheet);
  void add_rows(Frame& frame, const Sheet& sheet, std::size_t width, std::size_t height);

  std::string dir_;
  Tab tab_;
  /// The last tab is there only while there are bridges, or while it is shown.
  std::size_t tab_count_ = tab_names.size() - 1;
  std::array<Order, tab_names.size()> orders_;
  std::string filter_;
  bool editing_ = false;

  /// The selection stays on the first row until it is moved, and then follows its row.
  std::optional<std::string> selected_id_;
  std::ptrdiff_t selected_ = 0;
  std::ptrdiff_t pending_move_ = 0;
  std::ptrdiff_t first_shown_ = 0;
  std::ptrdiff_t page_ = 1;
};

}  // namespace warren::cli
