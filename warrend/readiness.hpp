#pragma once

namespace warren::program {

/// Tells the service manager that $NOTIFY_SOCKET names, if any, that the daemon is ready.
void announce_readiness();

}  // namespace warren::program
