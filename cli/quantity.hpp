#pragma once

#include <cstddef>
#include <string_view>
#include <warren/timeout.hpp>

// Numbers as they are typed. Each function throws `std::invalid_argument`, with examples.
namespace warren::cli {

/// A whole decimal number, 1 or more.
std::size_t parse_count(std::string_view text);

/// Bytes, with an optional K, M or G in any case, each 1024 times the last: "64M", "64MiB".
std::size_t parse_size(std::string_view text);

/// "forever", or a number of us, ms, s, m or h; seconds without a unit.
Timeout parse_duration(std::string_view text);

}  // namespace warren::cli
