#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>
#include <warren/warren.hpp>

#include "crash/ledger.hpp"

namespace warren::test::soak {

/// The queues that the ledger follows, in its order.
inline constexpr std::array<std::string_view, 7> queue_names{"fair",  "dealt", "left",  "right",
                                                             "calls", "solo",  "urgent"};
/// Which of them is durable.
inline constexpr std::size_t durable_queue = 3;
inline constexpr std::size_t queue_bytes = std::size_t{2} << 20;

/// Declares those queues with their exchanges and bindings.
std::vector<Queue> declare_topology(const Client& mq);

/// What the supervisor gives a process that plays a role.
struct Worker {
  Client mq;
  Ledger& ledger;
  Actor actor;
  std::uint64_t seed;
  /// Producers start nothing once the ledger has numbered this many messages.
  const std::atomic<std::uint64_t>& limit;
  /// Set while the process may write to the ledger.
  std::atomic<bool>& busy;
};

struct Role {
  std::string_view name;
  /// Never returns.
  void (*play)(Worker& worker);
};

/// Each queue has two consumers, so that traffic must go on while any one process is stopped.
extern const std::array<Role, 16> roles;

}  // namespace warren::test::soak
