#pragma once

// The requests about exchanges and bindings. Each checks what it is asked, and then changes the
// topology.

#include "daemon/topology.hpp"

namespace warren::daemon {

void declare_exchange(Topology& topology, shm::Board& board, const detail::Request& request);
/// Returns the number of bindings that kept the exchange, under `if_unused`.
std::uint64_t delete_exchange(Topology& topology, const detail::Request& request);
/// Binds or unbinds.
void rebind(Topology& topology, const detail::Request& request);

}  // namespace warren::daemon
