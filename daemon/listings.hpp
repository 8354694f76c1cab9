#pragma once

#include <functional>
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
/// Appends some of one exchange's bindings, sorted.
void add_bindings(std::vector<Binding>& list, const Topology& topology, const std::string& exchange,
                  const std::function<bool(const Topology::Link&)>& is_wanted);

}  // namespace warren::daemon
