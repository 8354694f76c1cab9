#pragma once

#include <optional>
#include <span>

#include "client/protocol.hpp"
#include "shm/clock.hpp"
#include "shm/file.hpp"

namespace warren::detail {

/// A client's end of the control socket. For one thread at a time.
class ControlSocket {
 public:
  bool connected() const noexcept { return static_cast<bool>(socket_); }
  /// False if no daemon listens there now.
  bool connect(const std::string& path);
  void close() noexcept { socket_ = {}; }

  /// Empty, with the socket closed, if the daemon went away or did not answer by the deadline.
  std::optional<Response> exchange(const Request& request, shm::Time deadline);

 private:
  bool receive(std::span<char> bytes, shm::Time deadline) const;

  shm::File socket_;
};

}  // namespace warren::detail
