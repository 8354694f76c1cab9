#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <warren/value.hpp>

#include "client/notation.hpp"
#include "shm/fail.hpp"

namespace warren {

namespace {

[[noreturn]] void fail_value(HeaderType type, std::string_view value) {
  fail(Errc::invalid_argument, "{:?} is no value of type {}; correct it, or choose another type",
       value.substr(0, 64), to_string(type));
}

void expect_type(const Value& value, bool holds, const char* wanted) {
  if (!holds) {
    fail(Errc::invalid_argument, "a value of type {} cannot be read as {}; test its type() first",
         to_string(value.type()), wanted);
  }
}

template <class Number, class... Base>
Number number_in(HeaderType type, std::string_view digits, Base... base) {
  Number number{};
  const char* const last = std::to_address(digits.end());
  const auto [end, error] = std::from_chars(std::to_address(digits.begin()), last, number, base...);
  if (error != std::errc() || end != last) {
    fail_value(type, digits);
  }
  return number;
}

template <class Float>
using BitsOf = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;

/// Any NaN but the usual one is written with its bits, as `nan:fff8000000000001`.
constexpr std::string_view nan_prefix = "nan:";

template <class Float>
std::string float_text(Float value) {
  const auto bits = std::bit_cast<BitsOf<Float>>(value);
  if (std::isnan(value)) {
    return bits == std::bit_cast<BitsOf<Float>>(std::numeric_limits<Float>::quiet_NaN())
               ? "nan"
               : text("{}{:x}", nan_prefix, bits);
  }
  std::array<char, 32> room{};
  std::string digits(room.data(), std::to_chars(room.begin(), room.end(), value).ptr);
  return digits.find_first_of(".ei") == digits.npos ? digits + ".0" : digits;
}

template <class Float>
Float float_in(HeaderType type, std::string_view digits) {
  return digits.starts_with(nan_prefix) ? std::bit_cast<Float>(number_in<BitsOf<Float>>(
                                              type, digits.substr(nan_prefix.size()), 16))
                                        : number_in<Float>(type, digits);
}

Decimal decimal_in(std::string_view written) {
  const std::size_t point = std::min(written.find('.'), written.size());
  const std::string_view places = written.substr(std::min(point + 1, written.size()));
  if (point == 0 || places.size() > std::numeric_limits<std::uint8_t>::max()) {
    fail_value(HeaderType::decimal, written);
  }
  return {number_in<std::int32_t>(HeaderType::decimal,
                                  std::string(written.substr(0, point)).append(places)),
          static_cast<std::uint8_t>(places.size())};
}

bool is_whole(HeaderType type) {
  return (type >= HeaderType::int8 && type <= HeaderType::uint64) || type == HeaderType::timestamp;
}

Value make_value(HeaderType type, std::string_view written) {
  return Value(Header{{}, written, type});
}

}  // namespace

Value::Value(float value) : type_(HeaderType::float32), text_(float_text(value)) {}

Value::Value(double value) : type_(HeaderType::float64), text_(float_text(value)) {}

Value::Value(Decimal value)
    : type_(HeaderType::decimal),
      text_(warren::text("{:0{}}", std::abs(std::int64_t{value.digits}), value.scale + 1)) {
  text_.insert(text_.size() - value.scale, value.scale > 0 ? "." : "");
  text_.insert(0, value.digits < 0 ? "-" : "");
}

Value Value::bytes(std::string_view bytes) { return make_value(HeaderType::bytes, bytes); }

Value Value::timestamp(std::uint64_t seconds) {
  return make_value(HeaderType::timestamp, std::to_string(seconds));
}

Value Value::array(const std::vector<Value>& items) {
  return make_value(HeaderType::array, detail::write_array(items));
}

Value Value::table(const Table& fields) {
  return make_value(HeaderType::table, detail::write_table(fields));
}

Value Value::parse(HeaderType type, std::string_view text) {
  switch (type) {
    case HeaderType::text:
    case HeaderType::bytes:
      return make_value(type, text);
    case HeaderType::none:
      if (text.empty()) {
        return {};
      }
      break;
    case HeaderType::boolean:
      if (text == "true" || text == "false") {
        return text == "true";
      }
      break;
    case HeaderType::int8:
      return number_in<std::int8_t>(type, text);
    case HeaderType::int16:
      return number_in<std::int16_t>(type, text);
    case HeaderType::int32:
      return number_in<std::int32_t>(type, text);
    case HeaderType::int64:
      return number_in<std::int64_t>(type, text);
    case HeaderType::uint8:
      return number_in<std::uint8_t>(type, text);
    case HeaderType::uint16:
      return number_in<std::uint16_t>(type, text);
    case HeaderType::uint32:
      return number_in<std::uint32_t>(type, text);
    case HeaderType::uint64:
      return number_in<std::uint64_t>(type, text);
    case HeaderType::float32:
      return float_in<float>(type, text);
    case HeaderType::float64:
      return float_in<double>(type, text);
    case HeaderType::decimal:
      return decimal_in(text);
    case HeaderType::timestamp:
      return timestamp(number_in<std::uint64_t>(type, text));
    case HeaderType::array:
      return array(detail::read_array(text));
    case HeaderType::table:
      return table(detail::read_table(text));
  }
  fail_value(type, text);
}

bool Value::as_bool() const {
  expect_type(*this, type_ == HeaderType::boolean, "a boolean");
  return parse(type_, text_) == Value(true);
}

std::int64_t Value::as_int() const {
  expect_type(*this, is_whole(type_), "an integer");
  return number_in<std::int64_t>(HeaderType::int64, text_);
}

std::uint64_t Value::as_uint() const {
  expect_type(*this, is_whole(type_), "an integer");
  return number_in<std::uint64_t>(HeaderType::uint64, text_);
}

float Value::as_float() const {
  expect_type(*this, type_ == HeaderType::float32, "a float");
  return float_in<float>(type_, text_);
}

double Value::as_double() const {
  expect_type(*this, type_ == HeaderType::float32 || type_ == HeaderType::float64, "a double");
  return type_ == HeaderType::float32 ? as_float() : float_in<double>(type_, text_);
}

Decimal Value::as_decimal() const {
  expect_type(*this, type_ == HeaderType::decimal, "a decimal");
  return decimal_in(text_);
}

std::vector<Value> Value::as_array() const {
  expect_type(*this, type_ == HeaderType::array, "an array");
  return detail::read_array(text_);
}

Table Value::as_table() const {
  expect_type(*this, type_ == HeaderType::table, "a table");
  return detail::read_table(text_);
}

}  // namespace warren
