#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "shm/directory.hpp"
#include "shm/mapping.hpp"

namespace warren::shm {

/// A lock on a file that lasts exactly as long as this object or the address space. It is an
/// open-file-description lock, whose description only a mapping keeps open, and children do not
/// inherit that mapping. So a stopped process holds it, and a forked child never does.
class LifeLock {
 public:
  /// Empty if somebody else holds it.
  static std::optional<LifeLock> take(const std::string& path);
  static bool is_held(const std::string& path);

  std::byte* data() const noexcept { return mapping_.data(); }

 private:
  Mapping mapping_;
};

/// The file of one client. The daemon writes it once and from then on reads it without mapping it.
struct ClientCard {
  static constexpr std::size_t touched_bits = 16384;

  static constexpr std::uint64_t left_mark = 0x0065'7962'646f'6f67;

  Stamp stamp;
  std::int64_t pid;
  std::array<char, max_name_bytes + 1> name;
  /// Set to `left_mark` by the client once it holds nothing and is about to unlock.
  std::uint64_t left;
  /// A bit for each queue id, modulo the size, that the client sets before it uses the queue. The
  /// reaper looks only there.
  std::array<std::uint64_t, touched_bits / 64> touched;

  static void create(const Directory& directory, ClientId id, std::string_view name,
                     std::int64_t pid);
  /// A card that cannot be read counts as having touched every queue.
  static ClientCard read(const Directory& directory, ClientId id);

  void touch(QueueId queue) noexcept {
    touched[raw(queue) % touched_bits / 64] |= std::uint64_t{1} << raw(queue) % 64;
  }
  bool has_touched(QueueId queue) const noexcept {
    return (touched[raw(queue) % touched_bits / 64] >> raw(queue) % 64 & 1) != 0;
  }
};

}  // namespace warren::shm
