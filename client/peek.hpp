#pragma once

#include <vector>
#include <warren/info.hpp>

#include "shm/segment.hpp"

namespace warren::detail {

/// Copies the oldest `max` messages that are not finished with, and claims none.
std::vector<Message> peek(shm::Segment& queue, std::size_t max);

}  // namespace warren::detail
