#pragma once

#include <string_view>
#include <warren/value.hpp>

namespace warren::config {

/// A header's value from its type's name and its text, as a user gives them. It throws
/// `std::invalid_argument`.
Value parse_value(std::string_view type, std::string_view text);

}  // namespace warren::config
