#pragma once

// The protocol's primitive types: big-endian integers, and strings that follow their length.

#include <boost/endian/conversion.hpp>
#include <concepts>
#include <cstdint>
#include <string_view>

#include "amqp/codec/buffer.hpp"
#include "amqp/codec/protocol_error.hpp"

namespace warren::amqp {

inline constexpr std::size_t max_short_string = 255;

/// At most `bytes` of `text`, without splitting a UTF-8 character.
inline std::string_view leading(std::string_view text, std::size_t bytes) noexcept {
  while (bytes > 0 && bytes < text.size() && (text[bytes] & 0xc0) == 0x80) {
    --bytes;
  }
  return text.substr(0, bytes);
}

template <std::integral Number>
Number load(const char* from) noexcept {
  Number number;
  std::memcpy(&number, from, sizeof number);
  return boost::endian::big_to_native(number);
}

template <std::integral Number>
void store(char* to, Number number) noexcept {
  boost::endian::native_to_big_inplace(number);
  std::memcpy(to, &number, sizeof number);
}

/// Reads from the front of a frame's payload. What it returns are views of that.
class Reader {
 public:
  explicit Reader(std::string_view bytes) noexcept : rest_(bytes) {}

  std::string_view rest() const noexcept { return rest_; }

  std::string_view take(std::size_t bytes) {
    if (bytes > rest_.size()) [[unlikely]] {
      refuse(Reply::frame_error, "a field runs past the end of its frame or table");
    }
    const std::string_view taken(rest_.data(), bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }
  template <std::integral Number>
  Number number() {
    return load<Number>(take(sizeof(Number)).data());
  }
  std::string_view short_string() { return take(number<std::uint8_t>()); }
  std::string_view long_string() { return take(number<std::uint32_t>()); }

  void expect_end() const {
    if (!rest_.empty()) [[unlikely]] {
      refuse(Reply::frame_error, "a frame has {} bytes after its last field", rest_.size());
    }
  }

 private:
  std::string_view rest_;
};

template <std::integral Number>
void put(Buffer& out, Number number) {
  store(out.extend(sizeof number), number);
}

/// Anything past 255 bytes is cut off.
inline void put_short_string(Buffer& out, std::string_view text) {
  text = leading(text, max_short_string);
  put(out, static_cast<std::uint8_t>(text.size()));
  out.append(text);
}

inline void put_long_string(Buffer& out, std::string_view text) {
  put(out, static_cast<std::uint32_t>(text.size()));
  out.append(text);
}

/// Writes what `fill` appends, after its 32-bit length.
template <class Fill>
void put_sized(Buffer& out, const Fill& fill) {
  out.extend(sizeof(std::uint32_t));
  const std::size_t start = out.size();
  fill();
  store(out.data() + start - sizeof(std::uint32_t), static_cast<std::uint32_t>(out.size() - start));
}

}  // namespace warren::amqp
