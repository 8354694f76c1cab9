#pragma once

// A queue's options as its header has them, for the clients to act on.

#include <string_view>
#include <warren/options.hpp>

#include "shm/queue_layout.hpp"

namespace warren::shm {

void write_options(QueueHeader& header, std::string_view name, const QueueOptions& options,
                   ClientId exclusive_to);
/// Those that some declaration has set.
QueueOptions read_options(const QueueHeader& header);

}  // namespace warren::shm
