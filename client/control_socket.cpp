#include "client/control_socket.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>

#include "client/deadline.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

using namespace std::chrono_literals;

bool ControlSocket::connect(const std::string& path) {
  shm::File socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) {
    fail_errno("cannot make a socket to reach the daemon");
  }
  sockaddr_un address{AF_UNIX, {}};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (::connect(socket.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    socket_ = std::move(socket);
  } else if (errno != ENOENT && errno != ECONNREFUSED && errno != EAGAIN) {
    fail_errno("cannot connect to {:?}", path);
  }
  return connected();
}

std::optional<Response> ControlSocket::exchange(const Request& request, shm::Time deadline) {
  // One small request is in flight at a time, so the socket always takes all of it.
  std::string bytes = encode(request);
  std::array<char, length_bytes> length{};
  try {
    if (::send(socket_.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes) &&
        receive(length, deadline)) {
      bytes.resize(decode_length(length.data()));
      if (receive(bytes, deadline)) {
        return decode_response(bytes);
      }
    }
  } catch (...) {
    close();  // Or the next request would get this one's response.
    throw;
  }
  close();
  return std::nullopt;
}

bool ControlSocket::receive(std::span<char> bytes, shm::Time deadline) const {
  // Most answers come sooner than a sleeping core could wake for them.
  const shm::Time spin_until = shm::Clock::now() + 100us;
  while (!bytes.empty()) {
    const ssize_t got = ::recv(socket_.fd(), bytes.data(), bytes.size(), 0);
    if (got > 0) {
      bytes = bytes.subspan(got);
      continue;
    }
    const shm::Time now = shm::Clock::now();
    if (got == 0 || errno != EAGAIN || now >= deadline) {
      return false;
    }
    if (now < spin_until) {
      ::sched_yield();
    } else {
      pollfd readable{socket_.fd(), POLLIN, 0};
      const timespec left =
          shm::to_timespec(std::min<shm::Duration>(check_wait(deadline, true) - now, 1h));
      ::ppoll(&readable, 1, &left, nullptr);
    }
  }
  return true;
}

}  // namespace warren::detail
