#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace warren::amqp {

/// Bytes that grow at the end. Unlike a string, it leaves new room uninitialised, for a socket or
/// an encoder to fill.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() = default;

  char* data() const noexcept { return bytes_.get(); }
  std::size_t size() const noexcept { return size_; }
  std::size_t capacity() const noexcept { return capacity_; }
  bool empty() const noexcept { return size_ == 0; }
  std::string_view view() const noexcept { return {data(), size_}; }

  /// The room after the end, which is at least `bytes`.
  std::span<char> room(std::size_t bytes) {
    if (capacity_ - size_ < bytes) [[unlikely]] {
      grow(bytes);
    }
    return {data() + size_, capacity_ - size_};
  }
  /// Adds `bytes` at the end, and returns where they are.
  char* extend(std::size_t bytes) {
    char* const added = room(bytes).data();
    size_ += bytes;
    return added;
  }
  void append(std::string_view bytes) { std::ranges::copy(bytes, extend(bytes.size())); }

  void truncate(std::size_t size) noexcept { size_ = size; }
  void remove_prefix(std::size_t bytes) noexcept {
    if (bytes != 0) {
      size_ -= bytes;
      std::memmove(data(), data() + bytes, size_);
    }
  }
  /// Empties it, and frees its memory if that is above `kept_bytes`.
  void clear(std::size_t kept_bytes) noexcept {
    size_ = 0;
    if (capacity_ > kept_bytes) {
      *this = {};
    }
  }

  void swap(Buffer& other) noexcept {
    bytes_.swap(other.bytes_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  [[gnu::noinline]] void grow(std::size_t bytes) {
    const std::size_t capacity = std::max({size_ + bytes, 2 * capacity_, std::size_t{64}});
    auto larger = std::make_unique_for_overwrite<char[]>(capacity);
    std::ranges::copy(view(), larger.get());
    bytes_ = std::move(larger);
    capacity_ = capacity;
  }

  std::unique_ptr<char[]> bytes_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace warren::amqp
