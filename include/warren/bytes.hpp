#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>

namespace warren {

namespace detail {
template <class Range>
concept ByteRange = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                    sizeof(std::ranges::range_value_t<Range>) == 1 &&
                    std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>;

template <class Range>
concept Literal = std::is_array_v<std::remove_reference_t<Range>> &&
                  std::is_same_v<std::remove_extent_t<std::remove_reference_t<Range>>, const char>;
}  // namespace detail

/// A view of a message body. It owns nothing.
class Bytes {
 public:
  constexpr Bytes() noexcept = default;
  Bytes(const void* data, std::size_t size) noexcept
      : data_(static_cast<const std::byte*>(data)), size_(size) {}

  /// Any contiguous range of bytes. A string literal loses its terminating NUL.
  template <detail::ByteRange Range>
  Bytes(Range&& range) noexcept  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : Bytes(std::ranges::data(range), std::ranges::size(range)) {
    if constexpr (detail::Literal<Range>) {
      size_ -= range[size_ - 1] == '\0' ? 1 : 0;
    }
  }

  /// A NUL-terminated string, or anything else that converts to a string view.
  template <class Text>
    requires(std::is_convertible_v<const Text&, std::string_view> &&
             !detail::ByteRange<const Text&> && !std::is_null_pointer_v<Text>)
  Bytes(const Text& text) noexcept : Bytes(std::string_view(text)) {}

  constexpr const std::byte* data() const noexcept { return data_; }
  constexpr std::size_t size() const noexcept { return size_; }
  constexpr bool empty() const noexcept { return size_ == 0; }

 private:
  const std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

/// The bytes of a struct, which the receiver reads back with `Delivery::as<T>()`.
template <class T>
  requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>)
Bytes bytes_of(const T& value) noexcept {
  return {&value, sizeof(T)};
}

}  // namespace warren
