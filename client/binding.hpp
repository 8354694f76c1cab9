#pragma once

// A binding's arguments are kept and compared as the text of a table that is sorted by name, or as
// no text if there are none.

#include <string>
#include <string_view>
#include <warren/headers.hpp>

namespace warren::detail {

/// Of two arguments with one name, the first counts.
std::string encode_arguments(const Headers& arguments);
Table decode_arguments(std::string_view arguments);
/// `Errc::invalid_argument` unless they are within the limit, and as `encode_arguments` writes
/// them.
void check_arguments(std::string_view arguments);

}  // namespace warren::detail
