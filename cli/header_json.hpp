#pragma once

#include <string>
#include <string_view>
#include <warren/value.hpp>

#include "json.hpp"

// Headers as JSON, from which they can be read back exactly. A type that JSON lacks is an object
// with one member, as in {"$int32": "5"}. The readers throw `std::runtime_error`, naming `field`.
namespace warren::cli {

/// Text that is not UTF-8 is written in hexadecimal, under its name with "_hex" added.
void put_text(Json& object, std::string_view name, const std::string& text);
std::string take_text(const std::string& field, const Json& value, bool hex);

/// Headers that an object cannot hold are listed in hexadecimal, under such a name too.
void put_headers(Json& object, std::string_view name, const Table& headers);
Table take_headers(const std::string& field, const Json& headers, bool hex);

}  // namespace warren::cli
