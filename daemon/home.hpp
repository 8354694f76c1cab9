#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <warren/broker.hpp>

#include "daemon/log.hpp"
#include "shm/board.hpp"
#include "shm/liveness.hpp"

namespace warren::daemon {

/// The broker's directory, locked for this daemon, with a broker in it: the one that an earlier
/// daemon left, or a new one.
class Home {
 public:
  Home(const BrokerOptions& options, const Log& log);
  Home(Home&&) = delete;
  /// Discards a broker that never came to serve, since it may hold half a journal.
  ~Home();

  shm::Board& board() const noexcept { return *board_; }

 private:
  void make_directory(const std::string& group);
  void lock();
  bool holds_broker() const;
  void discard() const;
  void share_all() const;

  shm::Directory directory_;
  std::optional<gid_t> group_;
  std::optional<shm::LifeLock> lock_;
  std::unique_ptr<shm::Board> board_;
};

/// Makes the file and locks it. Empty if another daemon has it.
std::optional<shm::LifeLock> lock_for_daemon(const std::string& path);

/// The files without which a directory no longer holds its broker.
std::vector<std::string> vital_files(const shm::Directory& directory);

}  // namespace warren::daemon
