#include "amqp/codec/table.hpp"

#include <bit>

// The type letters are those that RabbitMQ and its clients use, which differ from the
// specification's.
namespace warren::amqp {

namespace {

Table read_fields(std::string_view bytes, std::size_t depth);
Value read_value(Reader& in, char type, std::size_t depth);

std::string_view read_nested(Reader& in, std::size_t depth) {
  if (depth >= Value::max_depth) {
    refuse(Reply::frame_error, "tables and arrays are nested over {} deep", Value::max_depth);
  }
  return in.long_string();
}

std::vector<Value> read_items(std::string_view bytes, std::size_t depth) {
  std::vector<Value> items;
  for (Reader in(bytes); !in.rest().empty();) {
    const char type = in.number<char>();
    items.push_back(read_value(in, type, depth));
  }
  return items;
}

Value read_value(Reader& in, char type, std::size_t depth) {
  switch (type) {
    case 'S':
      return in.long_string();
    case 'x':
      return Value::bytes(in.long_string());
    case 'V':
      return {};
    case 't':
      return in.number<std::uint8_t>() != 0;
    case 'b':
      return in.number<std::int8_t>();
    case 'B':
      return in.number<std::uint8_t>();
    case 's':
      return in.number<std::int16_t>();
    case 'u':
      return in.number<std::uint16_t>();
    case 'I':
      return in.number<std::int32_t>();
    case 'i':
      return in.number<std::uint32_t>();
    case 'l':
    case 'L':
      return in.number<std::int64_t>();
    case 'f':
      return std::bit_cast<float>(in.number<std::uint32_t>());
    case 'd':
      return std::bit_cast<double>(in.number<std::uint64_t>());
    case 'T':
      return Value::timestamp(in.number<std::uint64_t>());
    case 'D': {
      const auto scale = in.number<std::uint8_t>();
      return Decimal{in.number<std::int32_t>(), scale};
    }
    case 'A':
      return Value::array(read_items(read_nested(in, depth), depth + 1));
    case 'F':
      return Value::table(read_fields(read_nested(in, depth), depth + 1));
    default:
      refuse(Reply::frame_error, "a table has a field of unknown type {:#04x}",
             static_cast<std::uint8_t>(type));
  }
}

Table read_fields(std::string_view bytes, std::size_t depth) {
  Table table;
  for (Reader in(bytes); !in.rest().empty();) {
    const std::string_view name = in.short_string();
    const char type = in.number<char>();
    table.emplace_back(name, read_value(in, type, depth));
  }
  return table;
}

template <class Number>
void put_typed(Buffer& out, char type, Number number) {
  put(out, type);
  put(out, number);
}

void put_text(Buffer& out, char type, std::string_view text) {
  put(out, type);
  put_long_string(out, text);
}

void put_value(Buffer& out, const Value& value) {
  switch (value.type()) {
    case HeaderType::text:
      return put_text(out, 'S', value.text());
    case HeaderType::bytes:
      return put_text(out, 'x', value.text());
    case HeaderType::none:
      return put(out, 'V');
    case HeaderType::boolean:
      return put_typed(out, 't', static_cast<std::uint8_t>(value.as_bool()));
    case HeaderType::int8:
      return put_typed(out, 'b', static_cast<std::int8_t>(value.as_int()));
    case HeaderType::uint8:
      return put_typed(out, 'B', static_cast<std::uint8_t>(value.as_int()));
    case HeaderType::int16:
      return put_typed(out, 's', static_cast<std::int16_t>(value.as_int()));
    case HeaderType::uint16:
      return put_typed(out, 'u', static_cast<std::uint16_t>(value.as_int()));
    case HeaderType::int32:
      return put_typed(out, 'I', static_cast<std::int32_t>(value.as_int()));
    case HeaderType::uint32:
      return put_typed(out, 'i', static_cast<std::uint32_t>(value.as_int()));
    case HeaderType::int64:
      return put_typed(out, 'l', value.as_int());
    case HeaderType::uint64:
      return value.as_uint() <= INT64_MAX ? put_typed(out, 'l', value.as_int())
                                          : put_text(out, 'S', value.text());
    case HeaderType::float32:
      return put_typed(out, 'f', std::bit_cast<std::uint32_t>(value.as_float()));
    case HeaderType::float64:
      return put_typed(out, 'd', std::bit_cast<std::uint64_t>(value.as_double()));
    case HeaderType::timestamp:
      return put_typed(out, 'T', value.as_uint());
    case HeaderType::decimal: {
      const Decimal decimal = value.as_decimal();
      put_typed(out, 'D', decimal.scale);
      return put(out, decimal.digits);
    }
    case HeaderType::array:
      put(out, 'A');
      return put_sized(out, [&] {
        for (const Value& item : value.as_array()) {
          put_value(out, item);
        }
      });
    case HeaderType::table:
      put(out, 'F');
      return put_sized(out, [&] { put_table(out, value.as_table()); });
  }
  put_text(out, 'S', value.text());
}

}  // namespace

Table FieldTable::decode() const { return read_fields(bytes, 0); }

Header read_header(Reader& in, Value& converted) {
  const std::string_view name = in.short_string();
  const char type = in.number<char>();
  if (type == 'S') {
    return {name, in.long_string()};
  }
  converted = read_value(in, type, 0);
  return converted.named(name);
}

void put_header(Buffer& out, const Header& header) {
  put_short_string(out, header.name);
  if (header.type == HeaderType::text) {
    put_text(out, 'S', header.value);
  } else {
    put_value(out, Value(header));
  }
}

FieldTable put_table(Buffer& out, const Table& table) {
  const std::size_t start = out.size();
  for (const auto& [name, value] : table) {
    put_header(out, value.named(name));
  }
  return {out.view().substr(start)};
}

const Value* find_field(const Table& table, std::string_view name) {
  const auto field = std::ranges::find(table, name, &Table::value_type::first);
  return field != table.end() ? &field->second : nullptr;
}

bool is_integer(HeaderType type) noexcept {
  return type >= HeaderType::int8 && type <= HeaderType::uint64;
}

}  // namespace warren::amqp
