#include "amqp/codec/mapping.hpp"

#include <array>
#include <charconv>

namespace warren::amqp {

namespace {

constexpr std::string_view property_prefix = "x-amqp-";
constexpr std::string_view table_marker = "x-amqp-headers";
constexpr std::string_view delivery_mode_header = "x-amqp-delivery-mode";
constexpr std::string_view timestamp_header = "x-amqp-timestamp";
constexpr std::string_view delivery_count_header = "x-delivery-count";

struct TextProperty {
  std::string_view header;
  Properties::Text Properties::* property;
  std::string_view PublishOptions::* native = nullptr;
};

constexpr std::array<TextProperty, 10> text_properties{{
    {"x-amqp-content-type", &Properties::content_type, &PublishOptions::content_type},
    {"x-amqp-correlation-id", &Properties::correlation_id, &PublishOptions::correlation_id},
    {"x-amqp-reply-to", &Properties::reply_to, &PublishOptions::reply_to},
    {"x-amqp-content-encoding", &Properties::content_encoding},
    {"x-amqp-expiration", &Properties::expiration},
    {"x-amqp-message-id", &Properties::message_id},
    {"x-amqp-type", &Properties::type},
    {"x-amqp-user-id", &Properties::user_id},
    {"x-amqp-app-id", &Properties::app_id},
    {"x-amqp-cluster-id", &Properties::cluster_id},
}};

template <class Number>
std::optional<Number> whole_number(std::string_view digits) {
  Number number{};
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, number);
  return error == std::errc() && end == last ? std::optional(number) : std::nullopt;
}

std::chrono::milliseconds ttl_of(std::string_view expiration) {
  const auto ms = whole_number<std::uint64_t>(expiration.substr(expiration.starts_with('+')));
  if (!ms || *ms > max_ttl_ms) {
    refuse(Reply::precondition_failed,
           "invalid expiration '{}': it must be a number of milliseconds from 0 to {}", expiration,
           max_ttl_ms);
  }
  return std::chrono::milliseconds(*ms);
}

Properties::Text unless_empty(std::string_view text) {
  return text.empty() ? Properties::Text() : text;
}

/// False if the header stands for no property, or has a value that the property cannot.
bool take_property(const Header& header, Properties& properties) {
  const auto take_number = [&]<class Number>(std::optional<Number>& property) {
    const auto number = whole_number<Number>(header.value);
    property = number ? number : property;
    return number.has_value();
  };
  if (header.name == delivery_mode_header) {
    return take_number(properties.delivery_mode);
  }
  if (header.name == timestamp_header) {
    return take_number(properties.timestamp);
  }
  const auto* known = std::ranges::find(text_properties, header.name, &TextProperty::header);
  if (known == text_properties.end() || header.value.size() > max_short_string) {
    return false;
  }
  properties.*known->property = header.value;
  return true;
}

/// What a dead letter says beyond RabbitMQ's `x-death`.
bool is_for_native_readers(std::string_view name) {
  return name == "x-dead-reason" || name == "x-dead-attempts";
}

}  // namespace

PublishOptions& ToNative::operator()(const Properties& properties) {
  options_ = {.priority = properties.priority};
  values_.clear();
  keys_.clear();
  for (const auto& [header, property, native] : text_properties) {
    if (const Properties::Text& text = properties.*property) {
      if (native != nullptr && !text->empty()) {
        options_.*native = *text;
      } else {
        options_.headers.push_back({header, *text});
      }
    }
  }
  if (properties.expiration) {
    options_.ttl = ttl_of(*properties.expiration);
  }
  if (properties.delivery_mode) {
    add(delivery_mode_header, *properties.delivery_mode);
  }
  if (properties.timestamp) {
    add(timestamp_header, Value::timestamp(*properties.timestamp));
  }
  if (properties.headers) {
    add_headers(*properties.headers);
  }
  return options_;
}

void ToNative::add(std::string_view name, Value value) {
  options_.headers.push_back(values_.emplace_back(std::move(value)).named(name));
}

void ToNative::add_headers(FieldTable table) {
  bool is_marked = false;
  bool has_any = false;
  for (Reader in(table.bytes); !in.rest().empty();) {
    const Header header = read_header(in, values_.emplace_back());
    if (header.name == "CC" || header.name == "BCC") {
      add_keys(header);
    }
    if (header.name.starts_with(property_prefix) && !std::exchange(is_marked, true)) {
      add(table_marker, {});
    }
    if (header.name != "BCC") {
      options_.headers.push_back(header);
      has_any = true;
    }
  }
  if (!has_any) {
    add(table_marker, {});
  }
  options_.more_keys = keys_;
}

void ToNative::add_keys(const Header& header) {
  if (header.type != HeaderType::array) {
    refuse(Reply::precondition_failed,
           "invalid message: {{unacceptable_type_in_header,\"{}\",{}}}; it must be an array",
           header.name, to_string(header.type));
  }
  for (Value& key : Value(header).as_array()) {
    // A longer key than a binding can have is left out, as one that matches nothing.
    if (key.type() == HeaderType::text && key.text().size() <= max_short_string) {
      keys_.push_back(values_.emplace_back(std::move(key)).text());
    }
  }
}

Properties FromNative::operator()(const Delivery& message, std::int64_t delivery_count) {
  Properties properties{.content_type = unless_empty(message.content_type()),
                        .priority = message.priority(),
                        .correlation_id = unless_empty(message.correlation_id()),
                        .reply_to = unless_empty(message.reply_to())};
  table_.truncate(0);
  bool is_marked = false;
  for (const Header& header : message.headers()) {
    if (!is_marked && header.name.starts_with(property_prefix)) {
      is_marked = header.name == table_marker;
      if (is_marked || take_property(header, properties)) {
        continue;
      }
    }
    if (!is_for_native_readers(header.name) &&
        (delivery_count == 0 || header.name != delivery_count_header)) {
      put_header(table_, header);
    }
  }
  if (delivery_count != 0) {
    put_header(table_, Value(delivery_count).named(delivery_count_header));
  }
  if (is_marked || !table_.empty()) {
    properties.headers = {table_.view()};
  }
  return properties;
}

}  // namespace warren::amqp
