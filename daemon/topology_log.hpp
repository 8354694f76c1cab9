#pragma once

#include <cstdint>
#include <vector>

#include "client/protocol.hpp"
#include "shm/directory.hpp"

namespace warren::daemon {

/// The file `topology`, from which the next daemon learns the queues, exchanges and bindings. After
/// its stamp, each entry is a CRC-32 and then a request as the control protocol frames it.
class TopologyLog {
 public:
  explicit TopologyLog(const shm::Directory& directory) noexcept : directory_(directory) {}

  /// The entries up to the first that is torn, which no client was told had succeeded.
  std::vector<detail::Request> read() const;
  /// Replaces the file.
  void rewrite(const std::vector<detail::Request>& entries);
  void append(const detail::Request& entry);
  std::size_t size() const noexcept { return entries_; }

 private:
  const shm::Directory& directory_;
  shm::File file_;
  std::uint64_t end_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace warren::daemon
