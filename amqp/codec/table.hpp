#pragma once

#include <string_view>
#include <warren/value.hpp>

#include "amqp/codec/wire.hpp"

namespace warren::amqp {

/// A view of an encoded table, without its length: each field's name, type letter and value.
struct FieldTable {
  std::string_view bytes;

  /// A malformed table, or one nested deeper than `Value::max_depth`, is a frame error.
  Table decode() const;

  bool operator==(const FieldTable&) const = default;
};

/// Reads one field of a table. The result views the table if it is a string, and else `converted`.
Header read_header(Reader& in, Value& converted);

/// Appends one field. What AMQP has no type for, such as an integer above 2^63, goes as text.
void put_header(Buffer& out, const Header& header);

/// Appends the fields, and returns a view of them.
FieldTable put_table(Buffer& out, const Table& table);

/// The first field of that name, or null.
const Value* find_field(const Table& table, std::string_view name);

bool is_integer(HeaderType type) noexcept;

}  // namespace warren::amqp
