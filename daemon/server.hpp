#pragma once

#include <memory>

#include "daemon/daemon.hpp"

namespace warren::daemon {

/// The daemon's event loop: the control socket, its descriptors and its timer.
class Server {
 public:
  /// Clients can connect from here on.
  explicit Server(Daemon& daemon);
  Server(Server&&) = delete;
  ~Server();

  /// Serves until `stop`. It throws if the directory is lost.
  void run();
  /// From any thread.
  void stop();
  /// Until this is called, from any thread, the requests of other processes wait.
  void open_to_others();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace warren::daemon
