#include "daemon/journal/format.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstddef>

namespace warren::journal {

std::uint64_t FileHeader::sum() const noexcept {
  return XXH3_64bits(this, offsetof(FileHeader, checksum));
}

std::uint64_t frame_sum(std::string_view frame, std::uint64_t salt, std::uint64_t offset) noexcept {
  frame.remove_prefix(offsetof(FrameHeader, entry_bytes));
  return XXH3_64bits_withSeed(frame.data(), frame.size(), salt + offset);
}

}  // namespace warren::journal
