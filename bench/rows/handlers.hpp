#pragma once

#include "method/contender.hpp"

namespace bench {

// Contenders whose following process is in `Client::run`, with default waiting.

/// `Caller::try_call` to a responder.
Contender served_try_call();
/// `Queue::call` to a responder.
Contender served_call();
/// A stream into a handler.
Contender handled_stream();

}  // namespace bench
