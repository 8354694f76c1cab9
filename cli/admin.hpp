#pragma once

#include "invocation.hpp"

namespace warren::cli {

/// The named queue. If that creates it a note says so, since the name may be a slip.
Queue open_queue(const Client& mq, const Invocation& args);

/// The named exchange, which is declared if the command line gives its type.
Exchange open_exchange(const Client& mq, const Invocation& args);

/// Refuses headers to match, unless the exchange would read them.
void check_arguments(const Exchange& exchange, const Invocation& args);

}  // namespace warren::cli
