#include "message_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <stdexcept>

#include "header_json.hpp"
#include "text/display.hpp"

namespace warren::cli {
namespace {

using TextField = std::pair<std::string_view, std::string Message::*>;
constexpr std::array<TextField, 6> text_fields{{{"exchange", &Message::exchange},
                                                {"key", &Message::key},
                                                {"correlation_id", &Message::correlation_id},
                                                {"reply_to", &Message::reply_to},
                                                {"content_type", &Message::content_type},
                                                {"body", &Message::body}}};

/// What had become of a recorded message, which a new one does not inherit.
constexpr std::array history_fields{"queue", "standing", "redelivered", "attempt"};

void put_keys(Json& object, const std::vector<std::string>& keys) {
  const bool hex = !std::ranges::all_of(keys, is_utf8);
  for (const std::string& key : keys) {
    object[hex ? "more_keys_hex" : "more_keys"].push_back(hex ? boost::algorithm::hex_lower(key)
                                                              : key);
  }
}

std::vector<std::string> take_keys(const std::string& field, const Json& array, bool hex) {
  if (!array.is_array()) {
    throw std::runtime_error(fmt::format("{} must be an array of strings", in_quotes(field)));
  }
  std::vector<std::string> keys;
  for (const Json& key : array) {
    keys.push_back(take_text(field, key, hex));
  }
  return keys;
}

std::uint8_t take_priority(const Json& priority) {
  if (!priority.is_number_unsigned() || priority.get<std::uint64_t>() > UINT8_MAX) {
    throw std::runtime_error(R"("priority" must be a whole number from 0 to 255)");
  }
  return priority.get<std::uint8_t>();
}

Json parse_object(std::string_view line) {
  constexpr std::string_view remedy =
      "--json takes one object on each line, as `consume --json` and `jq -c` print them";
  try {
    // Copying a value recurses.
    Json object = Json::parse(line, [&](std::size_t depth, Json::parse_event_t, const Json&) {
      if (depth > Value::max_depth + 3) {
        throw std::runtime_error(
            fmt::format("it nests deeper than the {} levels that a header may have; {}",
                        Value::max_depth, remedy));
      }
      return true;
    });
    if (object.is_object()) {
      return object;
    }
    throw std::runtime_error(fmt::format("it is a JSON {}; {}", object.type_name(), remedy));
  } catch (const Json::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    cause.remove_prefix(cause.starts_with("parse error") ? cause.find("column") : 0);
    throw std::runtime_error(
        fmt::format("it is not JSON ({}); {}", cause.substr(0, cause.find("; last read")), remedy));
  }
}

}  // namespace

std::string to_json_line(const Delivery& delivery) {
  Message message{.body = std::string(delivery.text()),
                  .key = std::string(delivery.key()),
                  .exchange = std::string(delivery.exchange()),
                  .correlation_id = std::string(delivery.correlation_id()),
                  .reply_to = std::string(delivery.reply_to()),
                  .content_type = std::string(delivery.content_type()),
                  .headers = {},
                  .redelivered = delivery.redelivered(),
                  .attempt = delivery.attempt(),
                  .priority = delivery.priority()};
  for (const Header& header : delivery.headers()) {
    message.headers.emplace_back(header.name, Value(header));
  }
  for (const std::string_view key : delivery.more_keys()) {
    message.more_keys.emplace_back(key);
  }
  return to_json_line(message, std::string(delivery.queue()), {});
}

std::string to_json_line(const Message& message, const std::string& queue,
                         std::optional<std::string_view> standing) {
  Json object;
  put_text(object, "queue", queue);
  if (standing) {
    object["standing"] = *standing;
  }
  for (const auto& [name, member] : text_fields) {
    if (member == &Message::body) {
      put_keys(object, message.more_keys);
      if (message.priority) {
        object["priority"] = *message.priority;
      }
      put_headers(object, "headers", message.headers);
      object["redelivered"] = message.redelivered;
      object["attempt"] = message.attempt;
    }
    put_text(object, name, message.*member);
  }
  return json_line(object);
}

Message from_json_line(std::string_view line) {
  const Json object = parse_object(line);
  const auto has = [&](const std::string& field) {
    return object.contains(field) && !object[field].is_null();
  };
  if (!has("body") && !has("body_hex")) {
    throw std::runtime_error(
        R"(it has no "body" or "body_hex"; to send each line as it is, use --lines)");
  }
  Message message;
  for (const auto& [field, value] : object.items()) {
    const bool hex = field.ends_with("_hex");
    const std::string name = field.substr(0, field.size() - (hex ? 4 : 0));
    const auto* const known = std::ranges::find(text_fields, name, &TextField::first);
    if (value.is_null() || std::ranges::count(history_fields, name) != 0) {
      continue;
    }
    if (hex && has(name)) {
      throw std::runtime_error(
          fmt::format("it has both {} and {}; keep one", in_quotes(name), in_quotes(field)));
    }
    if (known != text_fields.end()) {
      message.*known->second = take_text(field, value, hex);
    } else if (name == "headers") {
      message.headers = take_headers(field, value, hex);
    } else if (name == "more_keys") {
      message.more_keys = take_keys(field, value, hex);
    } else if (field == "priority") {
      message.priority = take_priority(value);
    } else {
      throw std::runtime_error(
          fmt::format("a message has no field {}; it has body, exchange, key, more_keys, "
                      "correlation_id, reply_to, content_type, priority and headers",
                      in_quotes(field)));
    }
  }
  return message;
}

}  // namespace warren::cli
