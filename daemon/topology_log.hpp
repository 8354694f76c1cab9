#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "client/protocol.hpp"
#include "shm/directory.hpp"

namespace warren::daemon {

/// The file `topology`, from which the next daemon learns the queues, exchanges and bindings. After
/// its stamp, each entry is a CRC-32 and then a request as the control protocol frames it.
class TopologyLog {
 public:
  /// The contents of a new file.
  struct Draft {
    void add(const detail::Request& entry);

    std::string bytes{shm::object_bytes(shm::Stamp::current())};
    std::size_t entries = 0;
  };

  explicit TopologyLog(const shm::Directory& directory) noexcept : directory_(directory) {}

  /// Visits the entries up to the first that is torn, which no client was told had succeeded.
  void read(const std::function<void(const detail::Request&)>& visit) const;
  /// Replaces the file.
  void rewrite(const Draft& draft);
  void append(const detail::Request& entry);
  std::size_t size() const noexcept { return entries_; }

 private:
  const shm::Directory& directory_;
  shm::File file_;
  std::uint64_t end_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace warren::daemon
