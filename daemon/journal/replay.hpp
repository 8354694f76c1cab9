#pragma once

#include <functional>

#include "client/protocol.hpp"
#include "daemon/journal/contents.hpp"
#include "daemon/journal/data_directory.hpp"
#include "daemon/log.hpp"
#include "shm/board.hpp"

namespace warren::journal {

/// Carries out a request as if a client had sent it.
using Requester = std::function<detail::Response(const detail::Request&)>;

/// Brings the journal's exchanges, queues, bindings and messages into a new broker. It leaves the
/// journal as it is, also if it throws.
void replay(const DataDirectory& data, Contents::Damage damage, shm::Board& board,
            const Requester& request, const daemon::Log& log);

/// For a broker that lives on in memory: fails unless the journal, if there is one, is its own, and
/// so may be replaced.
void check_ownership(const DataDirectory& data, Contents::Damage damage, const shm::Board& board);

}  // namespace warren::journal
