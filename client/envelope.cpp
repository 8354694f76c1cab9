#include "client/envelope.hpp"

#include <algorithm>

#include "client/protocol.hpp"
#include "shm/fail.hpp"
#include "shm/producer.hpp"

namespace warren::detail {

namespace {

constexpr std::size_t field_bytes = 2;
constexpr std::size_t header_bytes = field_bytes + length_bytes;

// Each writes where there is room, and returns the end.
std::byte* put(std::byte* at, Bytes bytes) noexcept {
  shm::copy_bytes(at, bytes);
  return at + bytes.size();
}
std::byte* put(std::byte* at, Field field, std::string_view text) noexcept {
  at[0] = static_cast<std::byte>(field);
  at[1] = static_cast<std::byte>(text.size());
  return put(at + field_bytes, text);
}
std::byte* put(std::byte* at, const Header& header) noexcept {
  at = put(at, Field(shm::raw(Field::header) + shm::raw(header.type)), header.name);
  return put(put(at, bytes_of(static_cast<std::uint32_t>(header.value.size()))), header.value);
}

std::byte* put_priority(std::byte* at, std::optional<std::uint8_t> priority) noexcept {
  const auto value = static_cast<char>(priority.value_or(0));
  return priority ? put(at, Field::priority, {&value, 1}) : at;
}

/// A value has one way of being written, so that headers exchanges can compare text.
[[gnu::noinline]] void check_typed(const Header& header) {
  try {
    if (const Value usual = Value::parse(header.type, header.value); usual.text() != header.value) {
      fail(Errc::invalid_argument, "as {}, its value is written {:?}; make it with Value",
           to_string(header.type), usual.text().substr(0, 64));
    }
  } catch (const Error& error) {
    fail(error.code(), "header {:?}: {}", header.name, error.what());
  }
}

/// The length of all their text, which this checks against the limits.
std::size_t measure(const PublishOptions& options) {
  std::size_t total = 0;
  const auto add = [&](const char* kind, std::string_view text) {
    if (text.size() > shm::max_name_bytes) [[unlikely]] {
      check_length(kind, text);
    }
    total += text.size();
  };
  add("correlation_id", options.correlation_id);
  add("reply_to", options.reply_to);
  add("content_type", options.content_type);
  if (const std::size_t count = options.headers.size() + options.more_keys.size();
      count > shm::max_headers) {
    fail(Errc::too_large,
         "a message has {} headers and more_keys; move data to the body to leave at most {}", count,
         shm::max_headers);
  }
  const auto check_total = [&](const char* kind, std::string_view name) {
    if (total > shm::max_properties_bytes) [[unlikely]] {
      fail(Errc::too_large,
           "with {} {:?}, a message's properties and headers pass the limit of {}; move data to "
           "the body",
           kind, std::string(name), size_text(shm::max_properties_bytes));
    }
  };
  for (const std::string_view key : options.more_keys) {
    add("routing key", key);
    check_total("routing key", key);
  }
  for (const Header& header : options.headers) {
    add("header name", header.name);
    total += header.value.size();
    check_total("header", header.name);
    if (header.type > HeaderType::bytes) [[unlikely]] {
      check_typed(header);
    }
  }
  return total;
}

}  // namespace

std::byte* EnvelopeWriter::start(std::size_t bytes) {
  if (bytes >= bytes_.size()) [[unlikely]] {
    bytes_.resize(2 * bytes + 1);
  }
  return bytes_.data();
}

Bytes EnvelopeWriter::finish(std::byte* at) noexcept {
  *at = static_cast<std::byte>(Field::end);
  return {bytes_.data(), static_cast<std::size_t>(at + 1 - bytes_.data())};
}

[[gnu::flatten]] Bytes EnvelopeWriter::route(std::string_view exchange, std::string_view key) {
  std::byte* at = start(2 * field_bytes + exchange.size() + key.size());
  return finish(put(put(at, Field::exchange, exchange), Field::key, key));
}

[[gnu::flatten]] Bytes EnvelopeWriter::properties(Bytes route, const PublishOptions& options) {
  std::byte* at = start(route.size() + (5 + options.more_keys.size()) * field_bytes +
                        options.headers.size() * header_bytes + measure(options));
  at = put_priority(at, options.priority);
  at = route.empty() ? at : put(at, route) - 1;
  const auto add = [&](Field field, std::string_view text) {
    at = text.empty() ? at : put(at, field, text);
  };
  add(Field::correlation_id, options.correlation_id);
  add(Field::reply_to, options.reply_to);
  add(Field::content_type, options.content_type);
  for (const std::string_view key : options.more_keys) {
    at = put(at, Field::more_key, key);
  }
  for (const Header& header : options.headers) {
    at = put(at, header);
  }
  return finish(at);
}

Bytes EnvelopeWriter::moved(std::span<const std::byte> envelope, std::string_view from,
                            const Headers& death, const Readdressing& changes) {
  const auto old = [&](Field field) { return EnvelopeReader(envelope).find(field); };
  const std::string_view exchange = changes.exchange.value_or(old(Field::exchange).value_or(""));
  const std::string_view key = changes.key.value_or(old(Field::key).value_or(from));
  // The last fields of a damaged envelope may be headers without their lengths.
  std::size_t bytes =
      envelope.size() + 2 * length_bytes + 2 * field_bytes + exchange.size() + key.size();
  for (const Header& header : death) {
    bytes += header_bytes + header.name.size() + header.value.size();
  }
  std::byte* at = put_priority(start(bytes), EnvelopeReader(envelope).priority());
  at = put(exchange.empty() ? at : put(at, Field::exchange, exchange), Field::key, key);
  const auto is_dropped = [&](std::string_view name) {
    return name.starts_with(dead_prefix) || std::ranges::count(changes.without, name) != 0 ||
           std::ranges::count(death, name, &Header::name) != 0;
  };
  EnvelopeReader reader(envelope);
  for (Field field = reader.next(); field != Field::end; field = reader.next()) {
    if (field == Field::header) {
      at = is_dropped(reader.current_.name) ? at : put(at, reader.current_);
    } else if (field != Field::priority && field != Field::exchange && field != Field::key &&
               (field != Field::more_key || !changes.key)) {
      at = put(at, field, reader.current_.name);
    }
  }
  for (const Header& header : death) {
    at = put(at, header);
  }
  return finish(at);
}

std::string_view EnvelopeReader::take(std::size_t bytes) noexcept {
  const std::string_view taken = rest_.substr(0, bytes);
  rest_.remove_prefix(taken.size());
  return taken;
}

Field EnvelopeReader::next() noexcept {
  if (rest_.size() < 2 || rest_[0] == '\0') {
    return Field::end;
  }
  const std::string_view start = take(2);
  const auto field = static_cast<Field>(start[0]);
  current_.name = take(static_cast<std::uint8_t>(start[1]));
  current_.type = static_cast<HeaderType>(shm::raw(field) - shm::raw(Field::header));
  if (current_.type > HeaderType::table) {
    return field;
  }
  current_.value = take(rest_.size() < length_bytes ? 0 : decode_length(take(length_bytes).data()));
  return Field::header;
}

std::optional<std::string_view> EnvelopeReader::find(Field wanted) noexcept {
  // Headers come last.
  for (Field field = next(); field != Field::end && field != Field::header; field = next()) {
    if (field == wanted) {
      return current_.name;
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> EnvelopeReader::header(std::string_view name) noexcept {
  for (Field field = next(); field != Field::end; field = next()) {
    if (field == Field::header && current_.name == name) {
      return current_.value;
    }
  }
  return std::nullopt;
}

std::optional<std::uint8_t> EnvelopeReader::priority() noexcept {
  if (next() != Field::priority || current_.name.size() != 1) {
    return std::nullopt;
  }
  return static_cast<std::uint8_t>(current_.name[0]);
}

std::vector<std::string_view> EnvelopeReader::more_keys() {
  std::vector<std::string_view> keys;
  while (const auto key = find(Field::more_key)) {
    keys.push_back(*key);
  }
  return keys;
}

std::string_view EnvelopeReader::trimmed() noexcept {
  const std::string_view all = rest_;
  while (next() != Field::end) {
  }
  return all.substr(0, all.size() - rest_.size() + 1);
}

Headers EnvelopeReader::headers() {
  Headers headers;
  for (Field field = next(); field != Field::end; field = next()) {
    if (field == Field::header) {
      headers.push_back(current_);
    }
  }
  return headers;
}

}  // namespace warren::detail
