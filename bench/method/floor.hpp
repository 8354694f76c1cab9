#pragma once

#include "method/contender.hpp"

namespace bench {

/// The least that a round trip between two cores can take: a bare cache line each way.
Contender cache_line_floor();

}  // namespace bench
