#pragma once

#include "client/attachment.hpp"

namespace warren::detail {

/// Moves up to `max` of the messages that are ready now, and returns how many. With no `to`, each
/// goes to the queue that it died in. If it throws, `Error::accepted()` says how many went.
std::size_t move_messages(const Attachment& from, const Attachment* to, std::size_t max);

}  // namespace warren::detail
