#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace warren {

/// What a header's text stands for. These are the types of an AMQP field table.
enum class HeaderType : std::uint8_t {
  text,
  bytes,
  none,     ///< No value, and empty text. In a binding it asks only that the header be there.
  boolean,  ///< `true` or `false`.
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,    ///< The shortest text that reads back exactly: `1.0`, `2.5e+30`, `-inf`, `nan`.
  float64,    ///< The same.
  decimal,    ///< With as many places as its scale: `1.50`.
  timestamp,  ///< Seconds since 1970.
  array,      ///< JSON, in which the types that it lacks are named: `["a",1,int8(2),bytes("b")]`.
  table,      ///< The same: `{"count":1,"time":timestamp(1700000000)}`.
};

/// The enumerator's name, such as "int32".
std::string_view to_string(HeaderType type) noexcept;

/// A view of one header. A typed value must be written as `Value` writes it.
struct Header {
  std::string_view name;
  std::string_view value;
  HeaderType type = HeaderType::text;

  bool operator==(const Header&) const = default;
};

/// `digits` / 10^`scale`.
struct Decimal {
  std::int32_t digits = 0;
  std::uint8_t scale = 0;

  bool operator==(const Decimal&) const = default;
};

class Value;
/// Names and values that own their text. It converts to `Headers`.
using Table = std::vector<std::pair<std::string, Value>>;

/// A header's type and text, owned. It writes and reads the text of every type, and loses nothing.
/// Malformed text, and reading as a type that it is not, are `Errc::invalid_argument`.
class Value {
 public:
  /// How deep arrays and tables may nest.
  static constexpr std::size_t max_depth = 64;

  Value() noexcept = default;
  template <class Text>
    requires(std::is_convertible_v<const Text&, std::string_view> && !std::is_null_pointer_v<Text>)
  Value(const Text& text) : type_(HeaderType::text), text_(std::string_view(text)) {}
  template <std::same_as<bool> Bool>
  Value(Bool value) : type_(HeaderType::boolean), text_(value ? "true" : "false") {}
  /// Keeps the integer's width and sign.
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool> && sizeof(Integer) <= 8)
  Value(Integer value)
      : type_(HeaderType(
            static_cast<int>(std::is_signed_v<Integer> ? HeaderType::int8 : HeaderType::uint8) +
            std::countr_zero(sizeof(Integer)))),
        text_(std::to_string(value)) {}
  Value(float value);
  Value(double value);
  Value(Decimal value);
  /// Takes the header's text as it is.
  explicit Value(const Header& header) : type_(header.type), text_(header.value) {}

  static Value bytes(std::string_view bytes);
  static Value timestamp(std::uint64_t seconds);
  static Value array(const std::vector<Value>& items);
  static Value table(const Table& fields);
  /// Checks text from elsewhere, and rewrites it in the usual form: "01.50" as a float is "1.5".
  static Value parse(HeaderType type, std::string_view text);

  HeaderType type() const noexcept { return type_; }
  const std::string& text() const noexcept { return text_; }
  /// A view of this, under a name.
  Header named(std::string_view name) const noexcept { return {name, text_, type_}; }

  bool as_bool() const;
  /// These two read an integer of any width, or a timestamp, if it fits.
  std::int64_t as_int() const;
  std::uint64_t as_uint() const;
  float as_float() const;
  /// Reads a float of either width.
  double as_double() const;
  Decimal as_decimal() const;
  std::vector<Value> as_array() const;
  Table as_table() const;

  bool operator==(const Value&) const = default;

 private:
  HeaderType type_ = HeaderType::none;
  std::string text_;
};

}  // namespace warren
