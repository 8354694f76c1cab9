#include "config/values.hpp"

#include <stdexcept>
#include <warren/error.hpp>

#include "config/suggestion.hpp"

namespace warren::config {

Value parse_value(std::string_view type, std::string_view text) {
  try {
    return Value::parse(HeaderType(index_of(type, names_up_to(HeaderType::table))), text);
  } catch (const Error& error) {
    throw std::invalid_argument(error.what());
  }
}

}  // namespace warren::config
