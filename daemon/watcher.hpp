#pragma once

#include <vector>

#include "shm/directory.hpp"

namespace warren::daemon {

/// Hears from inotify of closed client cards, and of the loss of the broker's own files.
class Watcher {
 public:
  struct Events {
    std::vector<shm::ClientId> closed;
    bool overflowed = false;
    bool directory_lost = false;
  };

  explicit Watcher(const shm::Directory& directory);

  int fd() const noexcept { return inotify_.fd(); }
  Events read() const;

 private:
  std::vector<std::string> vital_names_;
  shm::File inotify_;
  int clients_ = -1;
};

}  // namespace warren::daemon
