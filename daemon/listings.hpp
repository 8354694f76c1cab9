#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/queue_store.hpp"

namespace warren::daemon {

/// Sorted by name. With a name, only that one, which must exist.
std::vector<QueueInfo> list_queues(const Topology& topology, QueueStore& queues,
                                   const std::optional<std::string>& name);
std::vector<ExchangeInfo> list_exchanges(const Topology& topology, const shm::Board& board,
                                         const std::optional<std::string>& name);
std::vector<Binding> list_bindings(const Topology& topology);

}  // namespace warren::daemon
