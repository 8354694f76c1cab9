#include "daemon/journal/entries.hpp"

#include "client/exchange_options.hpp"
#include "client/queue_options.hpp"
#include "shm/fail.hpp"

namespace warren::journal {

namespace {

[[noreturn]] void fail_malformed() { fail(Errc::storage, "an entry is malformed"); }

/// The flags of a `DeadLetter`.
constexpr unsigned to_exchange = 1;
constexpr unsigned with_key = 2;
constexpr unsigned may_drop = 4;

/// A writer keeps no more memory than this between frames.
constexpr std::size_t kept_bytes = std::size_t{1} << 20;

template <class Visit>
void for_each_option_of(const QueueOptions&, const Visit& visit) {
  detail::for_each_option(visit);
}
template <class Visit>
void for_each_option_of(const ExchangeOptions&, const Visit& visit) {
  detail::for_each_exchange_option(visit);
}

template <class Field>
std::size_t text_bytes(const Field& field) {
  if constexpr (std::is_convertible_v<Field, std::string_view>) {
    return field.size();
  } else {
    return 0;
  }
}

}  // namespace

void EntryWriter::clear() {
  // A busy journal keeps its buffer, so that each frame does not fault it in again.
  if (bytes_.size() > kept_bytes && used_ < kept_bytes / 16) {
    bytes_ = decltype(bytes_)();
  }
  used_ = sizeof(FrameHeader);
  next_ = {};
}

std::span<char> EntryWriter::frame(std::size_t padding) {
  std::memset(room(padding), 0, padding);
  return {bytes_.data(), used_ + padding};
}

template <class... Fields>
void EntryWriter::append(const Fields&... fields) {
  char* at = room(max_fields_bytes + (text_bytes(fields) + ...));
  ((at = put(at, fields)), ...);
  used_ = at - bytes_.data();
  next_ = {};
}

template <class Options>
void EntryWriter::add_options(const Options& options) {
  std::uint64_t count = 0;
  for_each_option_of(options, [&](const char*, auto member) { count += options.*member ? 1 : 0; });
  append(count);
  for_each_option_of(
      options, [&]<class T>(std::string_view name, std::optional<T> Options::* member) {
        if (const std::optional<T>& value = options.*member) {
          append(name);
          if constexpr (std::is_same_v<T, DeadLetter>) {
            append(std::uint64_t{(value->is_exchange ? to_exchange : 0) |
                                 (value->key ? with_key : 0) | (value->may_drop ? may_drop : 0)},
                   value->name);
            if (value->key) {
              append(*value->key);
            }
          } else if constexpr (std::is_same_v<T, Timeout>) {
            append(static_cast<std::uint64_t>(value->value_or({}).count()));
          } else if constexpr (std::is_same_v<T, std::string>) {
            append(*value);
          } else {
            append(static_cast<std::uint64_t>(*value));
          }
        }
      });
}

void EntryWriter::add(const Change& change) {
  if (change.is_of_exchange()) {
    append(change.tag, change.name);
  } else {
    append(change.tag, raw(change.queue));
  }
  if (change.tag == Tag::declare) {
    append(change.name);
    add_options(change.options);
  } else if (change.tag == Tag::declare_exchange) {
    append(shm::raw(change.definition.type));
    add_options(change.definition.options);
  } else if (change.tag != Tag::remove && change.tag != Tag::remove_exchange) {
    const auto& [exchange, key, type, arguments] = change.binding;
    append(exchange, shm::raw(type), key, arguments);
  }
}

void EntryWriter::add(const EntryWriter& more) {
  if (!more.empty()) {
    std::memcpy(room(more.size()), more.bytes_.data() + sizeof(FrameHeader), more.size());
    used_ += more.size();
    next_ = {};
  }
}

void EntryWriter::add_acks(Position first, std::uint64_t count) {
  append(Tag::acks, raw(first.queue), first.lane, first.number, count);
}

std::uint64_t EntryReader::number() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(rest_[0]);
    rest_.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) {
      return value;
    }
  }
  fail_malformed();
}

std::string_view EntryReader::text() {
  const std::uint64_t bytes = number();
  if (bytes > rest_.size()) {
    fail_malformed();
  }
  const std::string_view taken = rest_.substr(0, bytes);
  rest_.remove_prefix(bytes);
  return taken;
}

Tag EntryReader::tag() {
  const std::uint64_t tag = number();
  if (tag < shm::raw(Tag::declare) || tag > shm::raw(Tag::unbind_exchange)) {
    fail_malformed();
  }
  return Tag(tag);
}

template <class Options>
Options EntryReader::options() {
  Options options;
  for (std::uint64_t left = number(); left > 0; --left) {
    const std::string_view wanted = text();
    bool known = false;
    for_each_option_of(options, [&]<class T>(std::string_view name,
                                             std::optional<T> Options::* member) {
      if (name != wanted) {
        return;
      }
      known = true;
      if constexpr (std::is_same_v<T, std::string>) {
        options.*member = text();
      } else if constexpr (const std::uint64_t value = number(); std::is_same_v<T, DeadLetter>) {
        DeadLetter& target = (options.*member).emplace(text());
        target.is_exchange = (value & to_exchange) != 0;
        target.may_drop = (value & may_drop) != 0;
        if ((value & with_key) != 0) {
          target.key = text();
        }
      } else if constexpr (std::is_same_v<T, Timeout>) {
        options.*member = std::chrono::nanoseconds(value);
      } else {
        options.*member = static_cast<T>(value);
      }
    });
    if (!known) {
      fail_malformed();
    }
  }
  return options;
}

Change EntryReader::change(Tag tag) {
  Change change{tag};
  if (change.is_of_exchange()) {
    change.name = text();
  } else {
    change.queue = shm::QueueId(number());
  }
  if (tag == Tag::declare) {
    change.name = text();
    change.options = options<QueueOptions>();
  } else if (tag == Tag::declare_exchange) {
    change.definition.type = ExchangeType(number());
    change.definition.options = options<ExchangeOptions>();
  } else if (tag != Tag::remove && tag != Tag::remove_exchange) {
    change.binding.exchange = text();
    change.binding.type = ExchangeType(number());
    change.binding.key = text();
    change.binding.arguments = text();
  }
  return change;
}

StoredMessage EntryReader::message() {
  const std::uint64_t parts = number();
  StoredMessage message;
  message.line_aligned = (parts & Parts::line_aligned) != 0;
  if ((parts & Parts::expiry) != 0) {
    message.expiry = number();
  }
  if ((parts & Parts::envelope) != 0) {
    message.envelope = text();
  }
  message.body = text();
  if (message.envelope.size() > shm::max_envelope_bytes) {
    fail_malformed();
  }
  return message;
}

Position EntryReader::position() { return {shm::QueueId(number()), number(), number(), number()}; }

}  // namespace warren::journal
