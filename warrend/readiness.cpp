#include "warrend/readiness.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <system_error>

namespace warren::program {

// The protocol is one datagram, which is not worth needing libsystemd in every container.
void announce_readiness() {
  const char* const name = secure_getenv("NOTIFY_SOCKET");
  if (name == nullptr || *name == '\0') {
    return;
  }
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length = std::string_view(name).copy(address.sun_path, sizeof address.sun_path);
  if (*name == '@') {
    address.sun_path[0] = '\0';
  }
  constexpr std::string_view ready = "READY=1";
  const int manager = ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const bool sent =
      ::sendto(manager, ready.data(), ready.size(), 0, reinterpret_cast<sockaddr*>(&address),
               offsetof(sockaddr_un, sun_path) + length) > 0;
  const int error = errno;
  ::close(manager);
  if (!sent) {
    throw std::system_error(error, std::generic_category(), "cannot write to $NOTIFY_SOCKET");
  }
}

}  // namespace warren::program
