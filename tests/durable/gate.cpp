#include "gate.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace {

using warren::test::DiskCall;
using Kind = DiskCall::Kind;

DiskCall on_path(Kind kind, std::string_view path) {
  DiskCall call{kind};
  path.copy(call.path.data(), call.path.size() - 1);
  return call;
}

DiskCall on_descriptor(Kind kind, int fd, std::uint64_t offset = 0, std::uint64_t bytes = 0) {
  struct stat status{};
  ::fstat(fd, &status);
  DiskCall call{S_ISDIR(status.st_mode) ? Kind::sync_directory : kind, status.st_ino, offset,
                bytes};
  std::array<char, 32> link{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", fd);
  [[maybe_unused]] const auto size =
      ::readlink(link.data(), call.path.data(), call.path.size() - 1);
  return call;
}

/// Returns the errno that the call must fail with, or 0.
int ask(const DiskCall& call) {
  const char* root = std::getenv(warren::test::gate_variable);
  if (root == nullptr || !std::string_view(call.path.data()).starts_with(root)) {
    return 0;
  }
  sockaddr_un address{AF_UNIX, {}};
  std::snprintf(address.sun_path, sizeof address.sun_path, "%s%s", root, warren::test::gate_suffix);
  const int test = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  int error = 0;
  if (::connect(test, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::send(test, &call, sizeof call, MSG_NOSIGNAL) < 0 ||
      TEMP_FAILURE_RETRY(::recv(test, &error, sizeof error, 0)) != sizeof error) {
    std::abort();
  }
  ::close(test);
  return error;
}

template <class Result, class... Args>
Result call_libc(const char* name, Args... args) {
  return reinterpret_cast<Result (*)(Args...)>(::dlsym(RTLD_NEXT, name))(args...);
}

template <class Result = int, class... Args>
Result gated(const DiskCall& call, const char* name, Args... args) {
  if (const int error = ask(call); error != 0) {
    errno = error;
    return -1;
  }
  return call_libc<Result>(name, args...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" {

ssize_t pwrite(int fd, const void* data, size_t bytes, off_t offset) {
  return gated<ssize_t>(on_descriptor(Kind::write, fd, offset, bytes), "pwrite", fd, data, bytes,
                        offset);
}

int fdatasync(int fd) { return gated(on_descriptor(Kind::sync, fd), "fdatasync", fd); }

int fsync(int fd) { return gated(on_descriptor(Kind::sync, fd), "fsync", fd); }

int ftruncate(int fd, off_t bytes) noexcept {
  return gated(on_descriptor(Kind::resize, fd), "ftruncate", fd, bytes);
}

int posix_fallocate(int fd, off_t offset, off_t bytes) {
  const int error = ask(on_descriptor(Kind::resize, fd));
  return error != 0 ? error : call_libc<int>("posix_fallocate", fd, offset, bytes);
}

int rename(const char* from, const char* to) noexcept {
  return gated(on_path(Kind::rename, from), "rename", from, to);
}

int link(const char* from, const char* to) noexcept {
  return gated(on_path(Kind::link, from), "link", from, to);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return gated(on_path(Kind::mkdir, path), "mkdir", path, mode);
}

// This comes before libfaketime's, which would step a timer on the monotonic clock too.
int timerfd_settime(int fd, int flags, const itimerspec* next, itimerspec* last) noexcept {
  return static_cast<int>(::syscall(SYS_timerfd_settime, fd, flags, next, last));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
