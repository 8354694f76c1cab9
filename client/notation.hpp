#pragma once

// The text of arrays and tables. It is JSON for text, `null`, booleans, int64 and finite float64.
// Any other value is its type's name with its own text in brackets, quoted if it is bytes. Between
// quotes, bytes that are not UTF-8 stand as they are.

#include <warren/value.hpp>

namespace warren::detail {

/// Malformed text, and nesting beyond `Value::max_depth`, are `Errc::invalid_argument`.
std::string write_array(const std::vector<Value>& items);
std::string write_table(const Table& fields);
std::vector<Value> read_array(std::string_view text);
Table read_table(std::string_view text);

}  // namespace warren::detail
