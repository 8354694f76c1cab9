#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "method/contender.hpp"

namespace bench {

using Body = std::span<const std::byte>;

/// Writes and checks a run of messages. Word `i` of message `n` holds `n + i`, so a lost, repeated,
/// reordered or torn message shows. Sizes are whole words.
class Payload {
 public:
  explicit Payload(const Work& work) noexcept
      : size_(work.size), mixed_(work.mixed), untouched_(work.untouched) {}

  /// The size of the next message.
  std::size_t size() const noexcept { return mixed_ ? mixed_size() : size_; }

  void write(std::byte* body) noexcept {
    // The usual size gets straight-line code, as a program's own struct would.
    if (size() == usual_size) [[likely]] {
      fill(body, usual_size, sequence_);
    } else {
      fill(body, touched(), sequence_);
    }
    ++sequence_;
  }

  void check(Body body) {
    if (body.size() != size() ||
        !(body.size() == usual_size ? holds(body.data(), usual_size, sequence_)
                                    : holds(body.data(), touched(), sequence_))) [[unlikely]] {
      refuse(sequence_, body.size());
    }
    ++sequence_;
  }

  void skip() noexcept { ++sequence_; }

  /// Makes `sequence` the number of the next message.
  void seek(std::uint64_t sequence) noexcept { sequence_ = sequence; }

 private:
  static constexpr std::size_t usual_size = 32;
  static constexpr std::size_t word = sizeof(std::uint64_t);

  static void fill(std::byte* body, std::size_t size, std::uint64_t first) noexcept {
    for (std::size_t i = 0; i < size / word; ++i) {
      const std::uint64_t value = first + i;
      std::memcpy(body + (i * word), &value, word);
    }
  }

  static bool holds(const std::byte* body, std::size_t size, std::uint64_t first) noexcept {
    std::uint64_t difference = 0;
    for (std::size_t i = 0; i < size / word; ++i) {
      std::uint64_t value = 0;
      std::memcpy(&value, body + (i * word), word);
      difference |= value ^ (first + i);
    }
    return difference == 0;
  }

  std::size_t touched() const noexcept { return untouched_ ? word : size(); }

  /// Halves the largest size up to 15 times and takes a part of that, by a hash of the sequence.
  std::size_t mixed_size() const noexcept {
    const std::uint64_t hash = sequence_ * 0x9e3779b97f4a7c15;
    return ((size_ >> (hash >> 60)) * (128 + ((hash >> 40) & 127)) / 256) & ~(word - 1);
  }

  [[noreturn]] static void refuse(std::uint64_t sequence, std::size_t size);

  std::uint64_t sequence_ = 1;
  std::size_t size_;
  bool mixed_;
  bool untouched_;
};

}  // namespace bench
