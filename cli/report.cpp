#include "report.hpp"

#include "descriptor.hpp"
#include "table.hpp"
#include "text/display.hpp"
#include "text/quantity.hpp"

namespace warren::cli {
namespace {

Cell cell_of(std::string_view field, const Json& value) {
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    if (field == "state") {
      return {text, text == "running" ? Style::good : Style::alarm};
    }
    if (field == "body") {
      return {printable(text, "\"\\")};
    }
    return {label(text), field == "name" ? Style::accent : Style::plain};
  }
  if (!value.is_number_integer()) {
    return {value.dump()};
  }
  const auto number = value.get<std::uint64_t>();
  const bool is_size = field.ends_with("bytes") || field == "memory_limit";
  const bool is_loss = field == "dropped" || field == "unroutable" || field == "expired" ||
                       field.starts_with("dead");
  return {is_size && output_is_terminal() ? format_size(number) : std::to_string(number),
          number == 0 ? Style::faint
          : is_loss   ? Style::warning
                      : Style::plain};
}

std::string text_of(const std::vector<Line>& rows, std::vector<Column> columns,
                    const std::string& tag = {}) {
  std::string text;
  if (!output_is_terminal()) {
    for (const Line& row : rows) {
      text += tag.empty() ? "" : tag + '\t';
      for (const Cell& cell : row) {
        text.append(cell.text).push_back(&cell == &row.back() ? '\n' : '\t');
      }
    }
    return text;
  }
  for (const Line& row : rows) {
    fit(columns, row);
  }
  for (const Line& row : rows) {
    text += painted(align(columns, row, 2));
  }
  return text;
}

std::string table_of(const Json& objects, const std::vector<std::string>& fields,
                     const std::string& tag = {}) {
  std::vector<Line> rows;
  std::vector<Column> columns;
  Line headings;
  for (const std::string& field : fields) {
    columns.push_back({.right = !objects.empty() && objects.front().at(field).is_number()});
    headings.push_back({upper_case(field), Style::heading});
  }
  if (output_is_terminal()) {
    rows.push_back(headings);
  }
  for (const Json& object : objects) {
    Line& row = rows.emplace_back();
    for (const std::string& field : fields) {
      row.push_back(cell_of(field, object.at(field)));
    }
  }
  return text_of(rows, columns, tag);
}

}  // namespace

void print_list(const Invocation& args, const Json& objects,
                const std::vector<std::string>& columns) {
  write_output(args.format == Format::json ? json_line(objects) : table_of(objects, columns));
}

void print_one(const Invocation& args, const Json& object) {
  if (args.format == Format::json) {
    write_output(json_line(object));
    return;
  }
  std::vector<Line> rows;
  const auto add_row = [&](const std::string& name, const Json& value) {
    rows.push_back({{name, Style::heading}, cell_of(name, value)});
  };
  std::string tables;
  for (const auto& [name, value] : object.items()) {
    if (value.is_object()) {
      for (const auto& [inner_name, inner_value] : value.items()) {
        add_row(inner_name, inner_value);
      }
    } else if (!value.is_array()) {
      add_row(name, value);
    } else if (!value.empty()) {
      std::vector<std::string> fields;
      for (const auto& [field, first] : value.front().items()) {
        fields.push_back(field);
      }
      tables += (output_is_terminal() ? "\n" : "") + table_of(value, fields, name);
    }
  }
  write_output(text_of(rows, std::vector<Column>(2)) + tables);
}

}  // namespace warren::cli
