#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// Keys of one length, packed so that reading through them costs next to nothing.
class KeyRing {
 public:
  /// `count` random keys of `words` words, each of `letters` letters.
  KeyRing(std::size_t count, std::size_t words, std::size_t letters);

  std::string_view next() noexcept {
    const std::string_view key(&text_[offset_], length_);
    offset_ = offset_ + length_ == text_.size() ? 0 : offset_ + length_;
    return key;
  }

 private:
  std::size_t length_;
  std::string text_;
  std::size_t offset_ = 0;
};

/// Distinct four-word patterns over the three-letter words of `KeyRing`, each with one or two
/// wildcards anywhere, so that their paths cross.
std::vector<std::string> crossing_patterns(std::size_t count);

}  // namespace bench
