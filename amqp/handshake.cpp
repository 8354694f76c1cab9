#include "amqp/handshake.hpp"

namespace warren::amqp {

namespace {

std::string text_field(const Table& table, std::string_view name) {
  const Value* value = find_field(table, name);
  return value != nullptr && value->type() == HeaderType::text ? value->text() : "";
}

/// An identity to act as, which is ignored, the user and the password, with a NUL between.
std::pair<std::string, std::string> plain_login(std::string_view response) {
  const std::size_t first = response.find('\0');
  const std::size_t second = first == response.npos ? first : response.find('\0', first + 1);
  if (second == response.npos) {
    refuse(Reply::syntax_error, "the response to PLAIN is malformed");
  }
  return {std::string(response.substr(first + 1, second - first - 1)),
          std::string(response.substr(second + 1))};
}

std::pair<std::string, std::string> table_login(std::string_view response) {
  const Table fields = FieldTable{response}.decode();
  if (find_field(fields, "LOGIN") == nullptr || find_field(fields, "PASSWORD") == nullptr) {
    refuse(Reply::syntax_error, "the response to AMQPLAIN lacks LOGIN or PASSWORD");
  }
  return {text_field(fields, "LOGIN"), text_field(fields, "PASSWORD")};
}

void check_tuned(std::string_view field, std::uint32_t value, std::uint32_t least,
                 std::uint32_t most) {
  if (value == 0 || value > most) {
    refuse(Reply::not_allowed, "negotiated {} = {}{} is higher than the maximum allowed value ({})",
           field, value, value == 0 ? " (no limit)" : "", most);
  }
  if (value < least) {
    refuse(Reply::not_allowed, "negotiated {} = {} is lower than the minimum allowed value ({})",
           field, value, least);
  }
}

}  // namespace

std::string Greeting::read(const ConnectionStartOk& method) {
  const Table properties = method.properties.decode();
  name = text_field(properties, "connection_name");
  if (const Value* listed = find_field(properties, "capabilities");
      listed != nullptr && listed->type() == HeaderType::table) {
    const Table capabilities = listed->as_table();
    const auto has = [&](std::string_view capability) {
      const Value* value = find_field(capabilities, capability);
      return value != nullptr && *value == Value(true);
    };
    wants_cancels = has("consumer_cancel_notify");
    wants_blocked = has("connection.blocked");
    wants_login_failure = has("authentication_failure_close");
  }
  if (method.mechanism != "PLAIN" && method.mechanism != "AMQPLAIN") {
    refuse(Reply::command_invalid, "unknown authentication mechanism '{}'", method.mechanism);
  }
  std::string password;
  std::tie(user, password) =
      (method.mechanism == "PLAIN" ? plain_login : table_login)(method.response.bytes);
  return password;
}

bool is_spoken(std::string_view header) {
  // Some clients of 0-9-1 still announce 0-9.
  return header == protocol_header || header == std::string_view("AMQP\1\1\0\x09", 8);
}

void put_start(Buffer& out) {
  const Table capabilities{{"publisher_confirms", true},
                           {"exchange_exchange_bindings", true},
                           {"basic.nack", true},
                           {"consumer_cancel_notify", true},
                           {"connection.blocked", true},
                           {"consumer_priorities", true},
                           {"authentication_failure_close", true},
                           {"per_consumer_qos", true},
                           {"direct_reply_to", true}};
  Buffer table;
  const FieldTable properties =
      put_table(table, {{"capabilities", Value::table(capabilities)},
                        {"cluster_name", "warren"},
                        {"information", "Licensed under the Apache License 2.0"},
                        {"platform", "C++"},
                        {"product", "warren"},
                        {"version", version()}});
  put_method(out, 0, ConnectionStart{0, 9, properties, {"PLAIN AMQPLAIN"}, {"en_US"}});
}

ConnectionTune proposal(const Limits& limits) {
  return {limits.channels, most_frame_max, static_cast<std::uint16_t>(limits.heartbeat.count())};
}

void check_tuning(const ConnectionTuneOk& answer, const Limits& limits) {
  check_tuned("frame_max", answer.frame_max, least_frame_max, most_frame_max);
  check_tuned("channel_max", answer.channel_max, 1, limits.channels);
}

}  // namespace warren::amqp
