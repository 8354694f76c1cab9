#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <warren/delivery.hpp>
#include <warren/info.hpp>

// A message as one line of JSON, from which it can be published again byte for byte. A field that
// is not UTF-8 is written in hexadecimal, under its name with "_hex" added.
namespace warren::cli {

std::string to_json_line(const Delivery& delivery);
/// `standing` is that of a message which is still in `queue`.
std::string to_json_line(const Message& message, const std::string& queue,
                         std::optional<std::string_view> standing);

/// Throws `std::runtime_error`, naming the field that is wrong.
Message from_json_line(std::string_view line);

}  // namespace warren::cli
