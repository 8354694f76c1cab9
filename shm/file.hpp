#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace warren::shm {

/// Owns a file descriptor.
class File {
 public:
  File() noexcept = default;
  explicit File(int fd) noexcept : fd_(fd) {}
  File(File&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~File() {
    if (fd_ >= 0) {
      ::close(fd_);
    }
  }

  /// Never follows a symbolic link. A missing file is `Errc::not_found`.
  static File open(const std::string& path, int flags);

  explicit operator bool() const noexcept { return fd_ >= 0; }
  int fd() const noexcept { return fd_; }
  struct stat status() const;
  std::uint64_t size() const { return status().st_size; }
  void resize(std::uint64_t bytes) const;
  /// Writes all of `bytes`, or returns false with `errno` set.
  bool write_at(std::string_view bytes, std::uint64_t offset) const noexcept;

 private:
  int fd_ = -1;
};

/// How every file in the broker's directory starts, in every layout version.
struct Stamp {
  std::uint64_t magic;
  std::uint32_t version;
  std::uint32_t reserved;

  static Stamp current() noexcept;
  void check(const std::string& path) const;
};

}  // namespace warren::shm
