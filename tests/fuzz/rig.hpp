#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/protocol.hpp"
#include "daemon/daemon.hpp"
#include "support/scratch_dir.hpp"

namespace warren::fuzz {

using Input = FuzzedDataProvider;

/// Runs one input. Each fuzzer defines it.
void run(Input& input);

/// A number below `limit`.
inline std::size_t pick(Input& input, std::size_t limit) {
  return input.ConsumeIntegralInRange<std::size_t>(0, limit - 1);
}

/// Aborts unless `condition` holds, so that libFuzzer saves the input.
void require(bool condition, std::string_view failure);

/// What follows the length in a message's frame.
template <class Message>
std::string bytes_of_message(const Message& message) {
  return detail::encode(message).substr(detail::length_bytes);
}

/// Replaces a few runs of `bytes`. Fields go by position, so this reaches each one that there is.
std::string edited(std::string bytes, Input& input);

/// For a daemon that keeps its journal in `scratch`, and its broker below that.
BrokerOptions options_in(const test::ScratchDir& scratch);
/// A daemon's log. After an error the daemon would try the same thing again for ever, except that
/// the journal may give up a damaged queue.
void require_no_error(LogLevel level, std::string_view line);
/// For a daemon that has ended: requires that the next could read its journal.
void require_sound_journal(const test::ScratchDir& scratch);

/// An attached client, which lives for as long as it has its lock.
struct Connection {
  daemon::Peer peer;
  shm::ClientId id{};
  std::optional<shm::LifeLock> lock;
};

/// The real daemon in a directory of its own, driven without its socket and without waiting.
class Rig {
 public:
  Rig();

  const shm::Directory& directory() const noexcept { return daemon_->directory(); }

  Connection connect();
  detail::Response send(std::string_view request, daemon::Peer& peer);
  /// Requires that the request succeeds.
  detail::Response ask(const detail::Request& request, daemon::Peer& peer);
  /// The same, from a client that stays.
  detail::Response ask(const detail::Request& request) { return ask(request, keeper_.peer); }
  void delete_queues_but(std::string_view kept);
  void disconnect(const daemon::Peer& peer) { daemon_->disconnect(peer); }

  /// Has the daemon do what is due a second later than last time.
  void step();
  /// Replaces the daemon with one that adopts the directory.
  void restart();
  /// Requires that every other client has been reaped.
  void require_alone();

 private:
  test::ScratchDir scratch_;
  std::optional<daemon::Daemon> daemon_;
  Connection keeper_;
  shm::Time now_{};
};

}  // namespace warren::fuzz
