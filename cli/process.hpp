#pragma once

#include <string_view>
#include <warren/inspector.hpp>

namespace warren::cli {

/// "running", "stopped" by a signal or a debugger, or "dead" and not yet reaped.
std::string_view state_of(const ClientInfo& client);

}  // namespace warren::cli
