#include "client/envelope.hpp"

#include "client/protocol.hpp"
#include "shm/directory.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

void EnvelopeWriter::add(Field field, std::string_view text) {
  bytes_ += static_cast<char>(field);
  bytes_ += static_cast<char>(text.size());
  bytes_ += text;
}

void EnvelopeWriter::add_value(std::string_view value) {
  bytes_ += shm::object_bytes(static_cast<std::uint32_t>(value.size()));
  bytes_ += value;
}

Bytes EnvelopeWriter::route(std::string_view exchange, std::string_view key) {
  bytes_.clear();
  add(Field::exchange, exchange);
  add(Field::key, key);
  return bytes_ += '\0';
}

Bytes EnvelopeWriter::properties(Bytes route, const PublishOptions& options) {
  bytes_.clear();
  if (!route.empty()) {
    bytes_.append(reinterpret_cast<const char*>(route.data()), route.size() - 1);
  }
  std::size_t total = 0;
  const auto add_text = [&](Field field, const char* kind, std::string_view text) {
    if (text.size() > shm::max_name_bytes) {
      check_length(kind, text);
    }
    if (!text.empty() || field == Field::header) {
      add(field, text);
      total += text.size();
    }
  };
  add_text(Field::correlation_id, "correlation_id", options.correlation_id);
  add_text(Field::reply_to, "reply_to", options.reply_to);
  add_text(Field::content_type, "content_type", options.content_type);
  if (options.headers.size() > shm::max_headers) {
    fail(Errc::too_large, "a message has {} headers; move data to the body to leave at most {}",
         options.headers.size(), shm::max_headers);
  }
  for (const auto& [name, value] : options.headers) {
    add_text(Field::header, "header name", name);
    total += value.size();
    if (total > shm::max_properties_bytes) {
      fail(Errc::too_large,
           "with header {:?}, a message's properties and headers pass the limit of {}; move data "
           "to the body",
           name, size_text(shm::max_properties_bytes));
    }
    add_value(value);
  }
  return bytes_ += '\0';
}

Bytes EnvelopeWriter::moved(std::span<const std::byte> envelope, std::string_view from,
                            const Headers& death) {
  bytes_.clear();
  if (!EnvelopeReader(envelope).find(Field::key)) {
    add(Field::key, from);
  }
  EnvelopeReader reader(envelope);
  for (Field field = reader.next(); field != Field::end; field = reader.next()) {
    if (field != Field::header) {
      add(field, reader.current_.name);
    } else if (!reader.current_.name.starts_with(dead_prefix)) {
      add(field, reader.current_.name);
      add_value(reader.current_.value);
    }
  }
  for (const auto& [name, value] : death) {
    add(Field::header, name);
    add_value(value);
  }
  return bytes_ += '\0';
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
  if (field == Field::header) {
    current_.value =
        take(rest_.size() < length_bytes ? 0 : decode_length(take(length_bytes).data()));
  }
  return field;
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
