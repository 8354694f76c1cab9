#include "message_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <stdexcept>

#include "json.hpp"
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

void put_text(Json& object, std::string_view name, const std::string& text) {
  if (is_utf8(text)) {
    object[std::string(name)] = text;
  } else {
    object[std::string(name) + "_hex"] = boost::algorithm::hex_lower(text);
  }
}

/// An object cannot hold bytes that are not text, nor one name twice.
void put_headers(Json& object, const Message& message) {
  Json plain = Json::object();
  if (std::ranges::all_of(message.headers, [&](const auto& header) {
        return is_utf8(header.first) && is_utf8(header.second.text()) &&
               plain.emplace(header.first, header.second.text()).second;
      })) {
    object["headers"] = std::move(plain);
    return;
  }
  for (const auto& [name, value] : message.headers) {
    object["headers_hex"].push_back(Json::array(
        {boost::algorithm::hex_lower(name), boost::algorithm::hex_lower(value.text())}));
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

void take_headers(Message& message, const std::string& field, const Json& headers, bool hex) {
  const auto is_pair = [](const Json& pair) { return pair.is_array() && pair.size() == 2; };
  if (hex ? !headers.is_array() || !std::ranges::all_of(headers, is_pair) : !headers.is_object()) {
    throw std::runtime_error(fmt::format("{} must be {}", in_quotes(field),
                                         hex ? "an array of [name, value] pairs" : "an object"));
  }
  for (const auto& [name, value] : headers.items()) {
    if (hex) {
      message.headers.emplace_back(take_text(field, value[0], true),
                                   take_text(field, value[1], true));
    } else {
      message.headers.emplace_back(name, take_text("headers." + name, value, false));
    }
  }
}

Json parse_object(std::string_view line) {
  constexpr std::string_view remedy =
      "--json takes one object on each line, as `consume --json` and `jq -c` print them";
  try {
    // No message nests deeper than this, and copying a value recurses.
    Json object =
        Json::parse(line, [](int depth, Json::parse_event_t, const Json&) { return depth <= 3; });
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
                  .attempt = delivery.attempt()};
  for (const Header& header : delivery.headers()) {
    message.headers.emplace_back(header.name, header.value);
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
      put_headers(object, message);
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
      take_headers(message, field, value, hex);
    } else {
      throw std::runtime_error(
          fmt::format("a message has no field {}; it has body, exchange, key, correlation_id, "
                      "reply_to, content_type and headers",
                      in_quotes(field)));
    }
  }
  return message;
}

}  // namespace warren::cli
