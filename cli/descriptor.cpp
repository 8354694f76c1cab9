#include "descriptor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "signals.hpp"

namespace warren::cli {
namespace {

/// After a failed read or write: whether to try again. A stream that the parent process left
/// non-blocking is waited for here.
bool may_retry(int fd, short event) {
  if (errno != EAGAIN) {
    return errno == EINTR;
  }
  pollfd wanted{fd, event, 0};
  return ::poll(&wanted, 1, -1) >= 0 || errno == EINTR;
}

bool read_block(int fd, std::string& buffer, std::string_view source, bool stoppable) {
  std::array<char, 65536> block;
  while (!stoppable || stop_signal() == 0) {
    const ssize_t size = ::read(fd, block.data(), block.size());
    if (size >= 0) {
      buffer.append(block.data(), static_cast<std::size_t>(size));
      return size > 0;
    }
    if (!may_retry(fd, POLLIN)) {
      fail(fmt::format("read {}", source));
    }
  }
  return false;
}

}  // namespace

Descriptor::Descriptor(int fd, const char* origin) : fd_(fd) {
  if (fd < 0) {
    throw std::system_error(errno, std::generic_category(), origin);
  }
}

void Descriptor::close() noexcept {
  if (fd_ >= 0) {
    ::close(std::exchange(fd_, -1));
  }
}

void fail(std::string_view action) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), fmt::format("cannot {}", action));
}

void reserve_standard_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(fd, F_GETFD) < 0 &&
        ::open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0) {
      fail("open /dev/null");
    }
  }
}

bool read_some(int fd, std::string& buffer, std::string_view source) {
  return read_block(fd, buffer, source, false);
}

bool read_unless_stopped(int fd, std::string& buffer, std::string_view source) {
  return read_block(fd, buffer, source, true);
}

void read_to_end(int fd, std::string& buffer, std::string_view source) {
  while (read_some(fd, buffer, source)) {
  }
}

bool write_all(int fd, std::string_view bytes, std::string_view target) {
  while (!bytes.empty() && stop_signal() == 0) {
    const ssize_t size = ::write(fd, bytes.data(), bytes.size());
    if (size >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(size));
    } else if (errno == EPIPE) {
      request_stop(SIGPIPE);
    } else if (!may_retry(fd, POLLOUT)) {
      fail(fmt::format("write to {}", target));
    }
  }
  return bytes.empty();
}

bool write_output(std::string_view bytes) {
  return write_all(STDOUT_FILENO, bytes, "standard output");
}

bool output_is_pipe() {
  struct stat status{};
  return ::fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

std::optional<std::uint64_t> size_of_file(int fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
    return {};
  }
  return status.st_size;
}

}  // namespace warren::cli
