#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace warren::cli {

using Json = nlohmann::ordered_json;

/// One line of ASCII, which is safe on a terminal. Invalid UTF-8 becomes U+FFFD.
inline std::string json_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace warren::cli
