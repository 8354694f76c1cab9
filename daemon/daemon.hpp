#pragma once

#include <array>
#include <optional>

#include "daemon/home.hpp"
#include "daemon/journal/journal.hpp"
#include "daemon/reaper.hpp"
#include "daemon/watcher.hpp"

namespace warren::daemon {

/// What the daemon knows of one connection.
struct Peer {
  std::int64_t pid = 0;
  std::optional<shm::ClientId> enrolled{};
  std::optional<shm::ClientId> client{};
};

/// All that the daemon does, with no socket of its own. For one thread at a time.
class Daemon {
 public:
  /// Adopts what an earlier daemon left, and reaps the clients that died meanwhile; or else replays
  /// the journal.
  Daemon(const BrokerOptions& options, Log::Sink log);

  const shm::Directory& directory() const noexcept { return board_.directory(); }
  const Log& log() const noexcept { return log_; }
  /// When one of these is readable, `step` has something to do.
  std::array<int, 2> descriptors() const noexcept {
    return {watcher_.fd(), board_.nudge_fifo().fd()};
  }

  /// Answers a request's bytes with a response's frame.
  std::string respond(std::string_view request, Peer& peer);
  void disconnect(const Peer& peer);
  /// Tells the clients that no daemon will serve them again.
  void retire() {
    journal_.finish();  // It can open no queue afterwards.
    board_.retire();
  }

  /// Does what is due, and returns when the next thing is. It throws only if the directory is lost,
  /// after telling the clients.
  shm::Time step(shm::Time now);

 private:
  void adopt();
  detail::Response handle(const detail::Request& request, Peer& peer);
  detail::Response carry_out(const detail::Request& request, shm::ClientId client);
  detail::Response greet(const detail::Request& request, Peer& peer);

  Log log_;
  Home home_;
  shm::Board& board_;
  Watcher watcher_;
  Topology topology_;
  QueueStore queues_;
  Undertaker undertaker_;
  Caretaker caretaker_;
  Reaper reaper_;
  journal::Journal journal_;
  std::vector<std::string> listeners_;
};

}  // namespace warren::daemon
