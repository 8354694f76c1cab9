#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "method/loops.hpp"

namespace bench {

struct PeerSettings {
  /// Where a RabbitMQ listens on 127.0.0.1, or 0 to leave it out.
  std::uint16_t rabbitmq_port = 0;
  pid_t rabbitmq_pid = 0;
};

/// Gives a peer's contender for some work, or none if the peer has no such thing.
using Peer = std::optional<Contender> (*)(const Work&, const PeerSettings&);

/// The peers that this build has, by name. Each adds itself, so CMake only chooses the files.
inline std::map<std::string, Peer, std::less<>>& peers() {
  static std::map<std::string, Peer, std::less<>> all;
  return all;
}

/// Publishes durably until `end`, with at most `window` messages unconfirmed. It returns how many,
/// once all are confirmed.
using ConfirmedRun = std::function<std::size_t(std::size_t window, Nanos end)>;

/// Connects to RabbitMQ and makes a durable queue. Null unless this build has that peer.
inline ConfirmedRun (*confirming_rabbitmq)(const Channel&, const PeerSettings&) = nullptr;

/// Consumes `count` messages of that queue, with at most `window` unacked. Null likewise.
inline void (*drain_rabbitmq)(const Channel&, const PeerSettings&, std::size_t window,
                              std::size_t count) = nullptr;

/// The same driver, for any AMQP broker on 127.0.0.1. Without `acks`, it consumes with auto-ack.
inline Contender (*through_amqp)(const Work&, std::uint16_t port, bool acks) = nullptr;

inline bool enrol(const char* name, Peer peer) { return peers().emplace(name, peer).second; }

}  // namespace bench
