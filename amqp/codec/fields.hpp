#pragma once

// Reads and writes a struct field by field, as its types say.

#include <boost/pfr/core.hpp>
#include <type_traits>

#include "amqp/codec/methods.hpp"
#include "amqp/codec/wire.hpp"

namespace warren::amqp {

template <class Field>
void read_field(Reader& in, Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    field = Field{in.number<std::underlying_type_t<Field>>()};
  } else if constexpr (std::is_integral_v<Field>) {
    field = in.number<Field>();
  } else if constexpr (std::is_same_v<Field, std::string_view>) {
    field = in.short_string();
  } else {
    field = Field{in.long_string()};
  }
}

template <class Field>
void put_field(Buffer& out, const Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    put(out, static_cast<std::underlying_type_t<Field>>(field));
  } else if constexpr (std::is_integral_v<Field>) {
    put(out, field);
  } else if constexpr (std::is_same_v<Field, std::string_view>) {
    put_short_string(out, field);
  } else {
    put_long_string(out, field.bytes);
  }
}

/// The method whose fields, after its id, are `bytes`. It views those. Neighbouring flags share an
/// octet, from its lowest bit, and no method has more than eight.
template <class Method>
Method decode(std::string_view bytes) {
  Reader in(bytes);
  Method method{};
  unsigned flags = 0;
  unsigned used = 0;
  boost::pfr::for_each_field(method, [&]<class Field>(Field& field) {
    if constexpr (std::is_same_v<Field, bool>) {
      flags = used == 0 ? in.number<std::uint8_t>() : flags;
      field = (flags >> used++ & 1) != 0;
    } else {
      used = 0;
      read_field(in, field);
    }
  });
  in.expect_end();
  return method;
}

/// Writes the method's id and fields.
template <class Method>
void encode(Buffer& out, const Method& method) {
  put_field(out, Method::id);
  unsigned used = 0;
  boost::pfr::for_each_field(method, [&]<class Field>(const Field& field) {
    if constexpr (std::is_same_v<Field, bool>) {
      if (used == 0) {
        put(out, std::uint8_t{0});
      }
      char& flags = out.data()[out.size() - 1];
      flags = static_cast<char>(flags | field << used++);
    } else {
      used = 0;
      put_field(out, field);
    }
  });
}

}  // namespace warren::amqp
