#include "header_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <cmath>
#include <set>
#include <stdexcept>
#include <warren/error.hpp>

#include "config/values.hpp"
#include "text/display.hpp"

namespace warren::cli {
namespace {

/// An object cannot hold a name that is not text, nor one name twice.
bool fits_object(const Table& fields) {
  std::set<std::string_view> names;
  return std::ranges::all_of(fields, [&](const auto& field) {
    return is_utf8(field.first) && names.insert(field.first).second;
  });
}

Json json_of(const Value& value);

Json object_of(const Table& fields) {
  Json object = Json::object();
  for (const auto& [name, value] : fields) {
    // The names differ, and `emplace` would search for each.
    object.get_ref<Json::object_t&>().emplace_back(name, json_of(value));
  }
  return object;
}

Json json_of(const Value& value) {
  const HeaderType type = value.type();
  if (type == HeaderType::text && is_utf8(value.text())) {
    return value.text();
  }
  if (type == HeaderType::none) {
    return nullptr;
  }
  if (type == HeaderType::boolean) {
    return value.as_bool();
  }
  if (type == HeaderType::int64) {
    return value.as_int();
  }
  if (type == HeaderType::float64 && std::isfinite(value.as_double())) {
    return value.as_double();
  }
  if (type == HeaderType::array) {
    Json array = Json::array();
    for (const Value& item : value.as_array()) {
      array.push_back(json_of(item));
    }
    return array;
  }
  if (type == HeaderType::table) {
    const Table fields = value.as_table();
    if (fits_object(fields) && (fields.size() != 1 || !fields[0].first.starts_with('$'))) {
      return object_of(fields);
    }
  }
  Json tagged;
  put_text(tagged, fmt::format("${}", to_string(type)), value.text());
  return tagged;
}

Value typed_value(const std::string& field, std::string_view type, const std::string& text) {
  try {
    return config::parse_value(type, text);
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(fmt::format("{}: {}", in_quotes(field), error.what()));
  }
}

Value value_of(const std::string& field, const Json& json) {
  if (json.is_array()) {
    std::vector<Value> items;
    for (const Json& item : json) {
      items.push_back(value_of(field, item));
    }
    return Value::array(items);
  }
  if (json.is_object() && json.size() == 1 && json.begin().key().starts_with('$')) {
    std::string_view type = std::string_view(json.begin().key()).substr(1);
    const bool hex = type.ends_with("_hex");
    type.remove_suffix(hex ? 4 : 0);
    return typed_value(field, type, take_text(field, json.front(), hex));
  }
  if (json.is_object()) {
    return Value::table(take_headers(field, json, false));
  }
  if (json.is_number_integer()) {
    return typed_value(field, "int64", json.dump());
  }
  return json.is_string()    ? Value(json.get_ref<const std::string&>())
         : json.is_boolean() ? Value(json.get<bool>())
         : json.is_null()    ? Value()
                             : Value(json.get<double>());
}

}  // namespace

void put_text(Json& object, std::string_view name, const std::string& text) {
  if (is_utf8(text)) {
    object[std::string(name)] = text;
  } else {
    object[std::string(name) + "_hex"] = boost::algorithm::hex_lower(text);
  }
}

std::string take_text(const std::string& field, const Json& value, bool hex) {
  if (!value.is_string()) {
    throw std::runtime_error(
        fmt::format("{} must be a string, not {}; put it in quotes, or through jq's `tojson`",
                    in_quotes(field), value.type_name()));
  }
  const auto& text = value.get_ref<const std::string&>();
  try {
    return hex ? boost::algorithm::unhex(text) : text;
  } catch (const boost::algorithm::hex_decode_error&) {
    throw std::runtime_error(
        fmt::format("{} must be pairs of hexadecimal digits", in_quotes(field)));
  }
}

void put_headers(Json& object, std::string_view name, const Table& headers) {
  if (fits_object(headers)) {
    object[std::string(name)] = object_of(headers);
    return;
  }
  Json& rows = object[std::string(name) + "_hex"];
  for (const auto& [header, value] : headers) {
    Json& row = rows.emplace_back(Json::array(
        {boost::algorithm::hex_lower(header), boost::algorithm::hex_lower(value.text())}));
    if (value.type() != HeaderType::text) {
      row.push_back(to_string(value.type()));
    }
  }
}

Table take_headers(const std::string& field, const Json& headers, bool hex) {
  const auto is_row = [](const Json& row) {
    return row.is_array() && (row.size() == 2 || row.size() == 3);
  };
  if (hex ? !headers.is_array() || !std::ranges::all_of(headers, is_row) : !headers.is_object()) {
    throw std::runtime_error(fmt::format("{} must be {}", in_quotes(field),
                                         hex ? "an array of [name, value] pairs" : "an object"));
  }
  Table table;
  for (const auto& [name, value] : headers.items()) {
    if (hex) {
      const std::string type = value.size() == 3 ? take_text(field, value[2], false) : "text";
      table.emplace_back(take_text(field, value[0], true),
                         typed_value(field, type, take_text(field, value[1], true)));
    } else {
      table.emplace_back(name, value_of(fmt::format("{}.{}", field, name), value));
    }
  }
  return table;
}

}  // namespace warren::cli
