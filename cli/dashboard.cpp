#include "dashboard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "text/display.hpp"
#include "text/quantity.hpp"

namespace warren::cli {
namespace {

constexpr std::size_t max_detail_rows = 5;
constexpr std::size_t min_name_width = 8;
constexpr std::ptrdiff_t all_rows = 1 << 30;

std::vector<Sheet::Heading> headings_of(Tab tab) { return sheet_of({}, tab, "", 0).headings; }

std::size_t column_named(Tab tab, const std::string& name) {
  const auto headings = headings_of(tab);
  std::string names;
  for (std::size_t column = 0; column < headings.size(); ++column) {
    if (const std::string& known = headings[column].name; !known.empty()) {
      if (upper_case(known) == upper_case(name) || upper_case(known) == upper_case(name + "/s")) {
        return column;
      }
      names += (names.empty() ? "" : ", ") + known;
    }
  }
  throw std::invalid_argument(fmt::format("--sort: {} is not one of {}", in_quotes(name), names));
}

void sort_rows(Sheet& sheet, std::size_t column, bool reversed) {
  std::ranges::sort(sheet.rows, {}, [&](const Sheet::Row& row) {
    return std::tuple(-row.ranks[column], row.name, std::string_view(row.id));
  });
  if (reversed) {
    std::ranges::reverse(sheet.rows);
  }
}

/// Lines for the headings and then for `rows`. Names get what `width` leaves, if they need it.
void add_table(Frame& frame, const Sheet& sheet, std::span<const Sheet::Row> rows,
               std::size_t width, std::optional<std::size_t> sorted_by) {
  const std::size_t gap = width < 100 ? 1 : 2;
  std::vector<Column> columns;
  Line headings;
  std::size_t taken = 0;
  for (const Sheet::Heading& heading : sheet.headings) {
    const bool sorted = columns.size() == sorted_by;
    headings.push_back({upper_case(heading.name), sorted ? Style::accent : Style::heading});
    columns.push_back(heading.column);
    taken += heading.column.width + gap;
  }
  std::size_t longest = min_name_width;
  for (const Sheet::Row& row : sheet.rows) {
    longest = std::max(longest, row.cells[0].text.size());
  }
  columns[0].width = std::clamp(width + gap - std::min(width, taken), min_name_width, longest + 2);
  frame.lines.push_back(align(columns, headings, gap));
  for (const Sheet::Row& row : rows) {
    frame.lines.push_back(align(columns, row.cells, gap));
  }
}

void add_details(Frame& frame, const Sheet::Row& row, std::size_t width) {
  Sheet details = row.details();
  sort_rows(details, details.headings.size() - 1, false);
  const std::size_t count = details.rows.size();
  const std::size_t shown = std::min(count, max_detail_rows);
  frame.lines.push_back(
      {{"── ", Style::faint},
       {row.cells[0].text, Style::heading},
       {fmt::format(": {}{}", counted(count, details.headings[0].name),
                    shown < count ? fmt::format(", of which the worst {}", shown) : ""),
        Style::faint}});
  if (count > 0) {
    add_table(frame, details, std::span(details.rows).first(shown), width, {});
  }
}

Line summary(const std::string& dir, const Activity& activity) {
  const Snapshot& now = activity.now();
  double in = 0;
  double out = 0;
  for (const QueueInfo& queue : now.queues) {
    in += activity.of(queue).published.per_second();
    out += activity.of(queue).acked.per_second();
  }
  const bool tight = now.memory_bytes > now.memory_limit / 10 * 9;
  return {
      now.daemon_running ? Cell{"daemon up", Style::good} : Cell{"NO DAEMON", Style::alarm},
      {fmt::format("  in {}/s  out {}/s  ", format_count(in), format_count(out))},
      {fmt::format("memory {} of {}", format_size(now.memory_bytes), format_size(now.memory_limit)),
       tight ? Style::alarm : Style::plain},
      {"  " + label(dir), Style::faint}};
}

/// A line for each of the first few bridges that are held up, in every view.
void add_bridge_troubles(Frame& frame, const Activity& activity, std::size_t most) {
  for (const bridge::Status& status : activity.bridges()) {
    if (!status.reason.empty() && most > 0) {
      --most;
      frame.lines.push_back(
          {{fmt::format("bridge {} {}", label(status.name), name_of(status.state)), Style::alarm},
           {fmt::format(", lag {}: {}", status.counts.lag, printable(status.reason))}});
    }
  }
}

}  // namespace

Dashboard::Dashboard(std::string dir, Tab tab, const std::optional<std::string>& sort,
                     std::string filter)
    : dir_(std::move(dir)),
      tab_(tab),
      orders_{{{column_named(Tab::queues, "state")},
               {},
               {column_named(Tab::clients, "state")},
               {column_named(Tab::bridges, "state")}}},
      filter_(std::move(filter)) {
  if (sort) {
    order().column = column_named(tab, *sort);
  }
}

Frame Dashboard::frame(const Activity& activity, std::size_t width,
                       std::optional<std::size_t> height, const std::string& fault) {
  const std::size_t spark_width =
      std::min(5 + (width - std::min<std::size_t>(width, 100)) / 4, Meter::max_samples);
  Sheet sheet = sheet_of(activity, tab_, filter_, height && width >= 80 ? spark_width : 0);
  sort_rows(sheet, order().column, order().reversed);

  Frame frame;
  frame.lines.push_back(fault.empty() ? summary(dir_, activity)
                                      : Line{{printable(fault), Style::alarm}});
  add_bridge_troubles(frame, activity, height ? *height / 10 : SIZE_MAX);
  if (!height) {
    add_table(frame, sheet, sheet.rows, width, order().column);
    // A table that is printed once has no key to change the view with.
    if (tab_ == Tab::queues && !activity.bridges().empty()) {
      const Sheet bridges = sheet_of(activity, Tab::bridges, filter_, 0);
      frame.lines.emplace_back();
      add_table(frame, bridges, bridges.rows, width, {});
    }
    return frame;
  }
  frame.lines.push_back(tabs(activity, sheet));
  add_rows(frame, sheet, width, std::max<std::size_t>(*height, 5) - 1);
  frame.lines.push_back(
      editing_ ? Line{{"filter: ", Style::heading},
                      {(filter_.empty() ? "" : label(filter_)) + "▏"},
                      {"  Enter keeps it, Esc clears it", Style::faint}}
               : Line{{"Tab view  ↑↓ select  ←→ sort  r reverse  / filter  q quit", Style::faint}});
  return frame;
}

Line Dashboard::tabs(const Activity& activity, const Sheet& sheet) {
  const Snapshot& now = activity.now();
  const std::array counts{now.queues.size(), now.exchanges.size(), now.clients.size(),
                          activity.bridges().size()};
  tab_count_ = counts.size() - (counts.back() == 0 && tab_ != Tab::bridges ? 1 : 0);
  Line line;
  for (std::size_t tab = 0; tab < tab_count_; ++tab) {
    const std::string text = fmt::format("{} {}", tab_names.at(tab), counts.at(tab));
    line.push_back(Tab(tab) == tab_ ? Cell{'[' + text + "] ", Style::heading}
                                    : Cell{' ' + text + "  ", Style::faint});
  }
  line.push_back({fmt::format(" by {}{}", sheet.headings[order().column].name,
                              order().reversed ? ", reversed" : ""),
                  Style::accent});
  if (!filter_.empty()) {
    line.push_back(
        {fmt::format("  {} with {}", sheet.rows.size(), in_quotes(filter_)), Style::warning});
  }
  return line;
}

void Dashboard::add_rows(Frame& frame, const Sheet& sheet, std::size_t width, std::size_t height) {
  constexpr std::size_t detail_lines = max_detail_rows + 2;
  const std::ptrdiff_t count = std::ssize(sheet.rows);
  const bool detailed = count > 0 && sheet.rows[0].details && height >= 2 * detail_lines;
  const std::size_t table_end = height - (detailed ? detail_lines : 0);
  page_ = static_cast<std::ptrdiff_t>(table_end - frame.lines.size() - 1);

  if (const auto kept = std::ranges::find(sheet.rows, selected_id_, &Sheet::Row::id);
      kept != sheet.rows.end()) {
    selected_ = kept - sheet.rows.begin();
  }
  selected_ = std::max<std::ptrdiff_t>(std::min(selected_ + pending_move_, count - 1), 0);
  if (std::exchange(pending_move_, 0) != 0 && count > 0) {
    selected_id_ = sheet.rows[selected_].id;
  }
  first_shown_ =
      std::clamp(std::min(first_shown_, count - page_), selected_ - page_ + 1, selected_);
  first_shown_ = std::max<std::ptrdiff_t>(first_shown_, 0);

  if (count > 0) {
    frame.selected = frame.lines.size() + 1 + selected_ - first_shown_;
  }
  add_table(frame, sheet,
            std::span(sheet.rows).subspan(first_shown_, std::min(page_, count - first_shown_)),
            width, order().column);
  frame.lines.resize(table_end);
  if (detailed) {
    add_details(frame, sheet.rows[selected_], width);
  }
  frame.lines.resize(height);
}

bool Dashboard::press(Key key) {
  const auto is = [key](Key named, char typed) { return key == named || key == Key{typed}; };
  if (editing_ && (key < Key::up || key == Key::erase)) {
    edit_filter(key);
  } else if (is(Key::hangup, 'q')) {
    return false;
  } else if (is(Key::up, 'k') || is(Key::down, 'j')) {
    pending_move_ += is(Key::up, 'k') ? -1 : 1;
  } else if (is(Key::page_up, 'b') || is(Key::page_down, ' ')) {
    pending_move_ += is(Key::page_up, 'b') ? -page_ : page_;
  } else if (is(Key::home, 'g') || is(Key::end, 'G')) {
    pending_move_ = is(Key::home, 'g') ? -all_rows : all_rows;
  } else if (is(Key::left, '<') || is(Key::right, '>')) {
    sort_by_next(is(Key::left, '<') ? -1 : 1);
  } else if (key == Key{'r'}) {
    order().reversed = !order().reversed;
    unselect();
  } else if (key == Key{'\t'} || (key >= Key{'1'} && key <= Key{'4'})) {
    const int next = key == Key{'\t'} ? static_cast<int>(tab_) + 1 : static_cast<int>(key) - '1';
    tab_ = Tab(key == Key{'\t'} ? next % tab_count_ : next);
    unselect();
  } else if (key == Key{'/'}) {
    editing_ = true;
  } else if (key == Key{'\x1b'}) {
    filter_.clear();
  }
  return true;
}

void Dashboard::edit_filter(Key key) {
  if (key == Key::erase) {
    while (!filter_.empty() && (filter_.back() & 0xc0) == 0x80) {
      filter_.pop_back();
    }
    filter_.resize(filter_.empty() ? 0 : filter_.size() - 1);
  } else if (key == Key{'\x1b'}) {
    filter_.clear();
  } else if (key >= Key{' '}) {
    filter_ += static_cast<char>(key);
  }
  editing_ = key != Key{'\n'} && key != Key{'\x1b'};
  unselect();
}

void Dashboard::sort_by_next(int step) {
  const auto headings = headings_of(tab_);
  std::size_t column = order().column;
  do {
    column = (column + headings.size() + step) % headings.size();
  } while (headings[column].name.empty());
  order() = {column};
  unselect();
}

void Dashboard::unselect() {
  selected_id_.reset();
  selected_ = pending_move_ = 0;
}

}  // namespace warren::cli
