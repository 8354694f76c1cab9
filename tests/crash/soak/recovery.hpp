#pragma once

#include <cstddef>

namespace warren::test::soak {

/// Kills the holder of a message `kills` times, and prints how long after each SIGKILL another
/// consumer, asleep until then, had the message.
void measure_recovery(std::size_t kills);

}  // namespace warren::test::soak
