#define FMT_HEADER_ONLY
#include "shm/fail.hpp"

#include <fmt/format.h>

#include <array>
#include <system_error>

namespace warren {

std::string detail::format_text(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

void detail::throw_error(Errc code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

void detail::throw_errno(int error, fmt::string_view format, fmt::format_args args) {
  const std::string what =
      fmt::vformat(format, args) + ": " + std::generic_category().message(error);
  switch (error) {
    case ENOENT:
      throw Error(Errc::not_found, what);
    case EACCES:
    case EPERM:
      throw Error(Errc::denied,
                  what + "; run as the broker's owner, or as a member of warrend's --group");
    case ENOSPC:
      throw Error(Errc::full, what + "; drain or delete queues, or enlarge the tmpfs");
    case EMFILE:
    case ENFILE:
      throw Error(Errc::limit, what + "; close descriptors or raise `ulimit -n`");
    case ENOMEM:
    case EAGAIN:
      throw Error(Errc::system, what + "; check `ulimit -v`, `ulimit -l` and vm.max_map_count");
    default:
      throw Error(Errc::system, what);
  }
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < units.size(); ++unit) {
    bytes /= 1024;
  }
  return fmt::format("{} {}", bytes, units[unit]);
}

std::string duration_text(std::chrono::nanoseconds duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  return seconds < 1 ? fmt::format("{:g} ms", seconds * 1000) : fmt::format("{:g} s", seconds);
}

}  // namespace warren
