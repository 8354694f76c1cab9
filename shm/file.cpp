#include "shm/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "shm/fail.hpp"
#include "shm/limits.hpp"

namespace warren::shm {

File File::open(const std::string& path, int flags) {
  File file(::open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file) {
    fail_errno("cannot open {:?}", path);
  }
  return file;
}

struct stat File::status() const {
  struct stat status{};
  if (::fstat(fd_, &status) != 0) {
    fail_errno("cannot read the size of a broker's file");
  }
  return status;
}

void File::resize(std::uint64_t bytes) const {
  if (::ftruncate(fd_, static_cast<off_t>(bytes)) != 0) {
    fail_errno("cannot size a broker's file to {}", size_text(bytes));
  }
}

bool File::write_at(std::string_view bytes, std::uint64_t offset) const noexcept {
  while (!bytes.empty()) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(::pwrite(fd_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (written < 0) {
      return false;
    }
    bytes.remove_prefix(written);
    offset += written;
  }
  return true;
}

Stamp Stamp::current() noexcept {
  return {0x0a00'6e65'7272'6177, layout_version, 0};  // "warren\0\n"
}

void Stamp::check(const std::string& path) const {
  if (magic != current().magic) {
    fail(Errc::corrupt, "{:?} is not a warren file, or was overwritten", path);
  }
  if (version != layout_version) {
    fail(Errc::version,
         "{:?} has layout version {} and this program has layout version {}; use one release for "
         "the daemon and its clients, or discard the queues with `warrend --reset`",
         path, version, layout_version);
  }
}

}  // namespace warren::shm
