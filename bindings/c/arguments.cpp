#include "arguments.hpp"

#include <fmt/core.h>

#include "bindings/fields.hpp"

namespace warren::c {

namespace {

constexpr auto last_of(Wait /*any*/) { return WARREN_WAIT_SLEEP; }
constexpr auto last_of(Dispatch /*any*/) { return WARREN_DISPATCH_ROUND_ROBIN; }
constexpr auto last_of(Ack /*any*/) { return WARREN_ACK_ON_RECEIVE; }
constexpr auto last_of(Overflow /*any*/) { return WARREN_OVERFLOW_DEAD_LETTER; }
constexpr auto last_of(ExchangeType /*any*/) { return WARREN_HEADERS; }

static_assert(WARREN_OVERFLOW_DEAD_LETTER == static_cast<int>(Overflow::dead_letter) + 1);
static_assert(WARREN_HEADERS == static_cast<int>(ExchangeType::headers) + 1);
static_assert(WARREN_HEADER_TABLE == static_cast<int>(HeaderType::table));

std::int64_t within(std::int64_t value, std::int64_t least, std::int64_t most, const char* name) {
  if (value < least || value > most) {
    throw Error(Errc::invalid_argument,
                fmt::format("{} is {}; set it from {} to {}", name, value, least, most));
  }
  return value;
}

/// For a member that is set.
template <class Field>
void assign(Field& field, std::int64_t given, const char* name) {
  const std::int64_t value = given == WARREN_ZERO ? 0 : given;
  if constexpr (std::is_enum_v<Field>) {
    field = static_cast<Field>(within(value, 1, last_of(field), name) - 1);
  } else if constexpr (std::same_as<Field, Timeout>) {
    if (value != WARREN_DEFAULT) {
      field = timeout_of(within(value, 0, WARREN_FOREVER, name));
    }
  } else if constexpr (std::same_as<Field, bool>) {
    field = value != 0;
  } else {
    field = within(value, 0, sizeof(Field) == 1 ? UINT8_MAX : INT64_MAX, name);
  }
}

template <class Field>
void assign(Field& field, const char* given, const char* /*name*/) {
  field = given;
}

template <class Field>
void assign(std::optional<Field>& field, std::int64_t given, const char* name) {
  if (given != WARREN_DEFAULT) {
    assign(field.emplace(), given, name);
  }
}

template <class Options, class Struct, class Assign>
void read_members(Options& options, const Struct& all, const Assign& assign_field) {
  bindings::for_each_field<Options>([&](const char* name, auto of) {
    if (of(all)) {
      assign_field(of(options), of(all), name);
    }
  });
}

template <class Options, class Struct>
Options read_all(const Struct& all) {
  Options options;
  read_members(options, all,
               [](auto& field, auto given, const char* name) { assign(field, given, name); });
  return options;
}

}  // namespace

void check_size(std::size_t size) {
  constexpr std::size_t largest = 4096;
  if (size < sizeof size || size > largest || size % sizeof size != 0) {
    throw Error(Errc::invalid_argument,
                fmt::format("a struct's size is {}; set it to the sizeof the struct, as "
                            "WARREN_OPTIONS does",
                            size));
  }
}

void check_unknown(const void* options, std::size_t known, std::size_t size) {
  const std::string_view bytes(static_cast<const char*>(options), size);
  if (bytes.find_first_not_of('\0', known) != std::string_view::npos) {
    throw Error(Errc::version,
                fmt::format("an option is set that warren {} does not have; use a newer library",
                            version()));
  }
}

ConnectOptions options_of(const warren_connect_options* given) {
  const auto all = whole(given);
  auto options = read_all<ConnectOptions>(all);
  if (all.on_error != nullptr) {
    options.on_error = [all](const Error& error) { all.on_error(report(error), all.context); };
  }
  return options;
}

QueueOptions options_of(const warren_queue_options* given) {
  const auto all = whole(given);
  auto options = read_all<QueueOptions>(all);
  if (all.dead_letter_exchange != nullptr ? all.dead_letter != nullptr
                                          : all.dead_letter_key != nullptr) {
    throw Error(Errc::invalid_argument,
                "set dead_letter alone, or dead_letter_exchange with any dead_letter_key");
  }
  if (all.dead_letter_exchange != nullptr) {
    options.dead_letter = DeadLetter::exchange(all.dead_letter_exchange);
    if (all.dead_letter_key != nullptr) {
      options.dead_letter->key = all.dead_letter_key;
    }
  }
  if (all.dead_letter_may_drop != 0) {
    if (!options.dead_letter) {
      throw Error(Errc::invalid_argument,
                  "dead_letter_may_drop needs dead_letter or dead_letter_exchange");
    }
    assign(options.dead_letter->may_drop, all.dead_letter_may_drop, "dead_letter_may_drop");
  }
  return options;
}

ExchangeOptions options_of(const warren_exchange_options* given) {
  return read_all<ExchangeOptions>(whole(given));
}

ConsumeOptions options_of(const warren_consume_options* given) {
  return read_all<ConsumeOptions>(whole(given));
}

RemoveOptions options_of(const warren_remove_options* given) {
  return read_all<RemoveOptions>(whole(given));
}

BrokerOptions options_of(const warren_broker_options* given) {
  return read_all<BrokerOptions>(whole(given));
}

std::string_view key_for(const Exchange& exchange, const char* key) {
  if (key == nullptr &&
      (exchange.type() == ExchangeType::fanout || exchange.type() == ExchangeType::headers)) {
    return {};
  }
  return required(key, "the key for a direct or topic exchange");
}

ExchangeType exchange_type_of(std::int64_t type) {
  ExchangeType result{};
  assign(result, type, "an exchange's type");
  return result;
}

Table table_of(const warren_header* headers) {
  Table table;
  for (const warren_header* header = headers; header != nullptr && header->name != nullptr;
       ++header) {
    const auto type =
        static_cast<HeaderType>(within(header->type, 0, WARREN_HEADER_TABLE, "a header's type"));
    const char* value = type == HeaderType::none && header->size == 0
                            ? ""
                            : required(header->value, "a header's value");
    const std::string_view text(value, header->size != 0 ? header->size : std::strlen(value));
    table.emplace_back(header->name, Value::parse(type, text));
  }
  return table;
}

std::vector<std::string_view> keys_of(const char* const* keys) {
  std::vector<std::string_view> all;
  for (; *keys != nullptr; ++keys) {
    all.emplace_back(*keys);
  }
  return all;
}

Properties::Properties(const warren_publish_options* given) {
  read_members(options, whole(given),
               [&]<class Field>(Field& field, auto member, const char* name) {
                 if constexpr (std::same_as<Field, Headers>) {
                   field = headers_ = table_of(member);
                 } else if constexpr (std::same_as<Field, std::span<const std::string_view>>) {
                   field = keys_ = keys_of(member);
                 } else {
                   assign(field, member, name);
                 }
               });
}

}  // namespace warren::c
