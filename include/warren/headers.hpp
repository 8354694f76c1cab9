#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <ranges>
#include <string_view>
#include <type_traits>
#include <vector>
#include <warren/value.hpp>

namespace warren {

/// A list of headers, made from braces or from any range of headers or pairs, such as a `Table`. It
/// views their text, and allocates only for more than eight.
class Headers {
 public:
  Headers() noexcept = default;
  Headers(std::initializer_list<Header> headers) { append(headers); }

  template <std::ranges::input_range Range>
    requires(!std::is_convertible_v<const Range&, std::string_view>)
  Headers(const Range& headers) {
    append(headers);
  }

  void push_back(Header header) {
    if (size_ < few_.size()) {
      few_[size_] = header;
    } else {
      if (many_.empty()) {
        many_.assign(few_.begin(), few_.end());
      }
      many_.push_back(header);
    }
    ++size_;
  }

  const Header* begin() const noexcept { return many_.empty() ? few_.data() : many_.data(); }
  const Header* end() const noexcept { return begin() + size(); }
  std::size_t size() const noexcept { return size_ > few_.size() ? many_.size() : size_; }
  bool empty() const noexcept { return size() == 0; }

 private:
  template <class Range>
  void append(const Range& headers) {
    for (const auto& header : headers) {
      if constexpr (std::is_same_v<decltype(header), const Header&>) {
        push_back(header);
      } else if constexpr (const auto& [name, value] = header;
                           std::is_same_v<std::remove_cvref_t<decltype(value)>, Value>) {
        push_back(value.named(name));
      } else {
        push_back({name, value});
      }
    }
  }

  std::size_t size_ = 0;
  std::vector<Header> many_;
  std::array<Header, 8> few_{};
};

}  // namespace warren
