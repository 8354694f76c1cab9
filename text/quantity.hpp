#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <warren/timeout.hpp>

// Numbers as people type and read them. Each parser throws `std::invalid_argument`, with examples.
namespace warren {

/// A whole decimal number, 1 or more.
std::size_t parse_count(std::string_view text);

/// The same, or 0.
std::size_t parse_count_or_zero(std::string_view text);

/// Bytes, with an optional K, M or G in any case, each 1024 times the last: "64M", "64MiB".
std::size_t parse_size(std::string_view text);

/// "forever", or a number of us, ms, s, m or h; seconds without a unit.
Timeout parse_duration(std::string_view text);

/// A duration from `least` to `most`, which are written the same way.
std::chrono::nanoseconds parse_span(std::string_view text, std::string_view least,
                                    std::string_view most);

/// These round to three digits for reading: "999", "12.3k", "4M"; "512B", "64K", "1.5G".
std::string format_count(double count);
std::string format_size(std::uint64_t bytes);

}  // namespace warren
