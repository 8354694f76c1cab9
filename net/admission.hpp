#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <filesystem>
#include <optional>

namespace warren::net {

/// The user who has the other end of a TCP connection open, if that end is on this host.
std::optional<uid_t> user_at_far_end(const sockaddr& near, const sockaddr& far);

/// Whether a broker's directory admits `user`: root, its owner, or a member of its group by the
/// system's user database.
bool admits(const std::filesystem::path& dir, uid_t user);

}  // namespace warren::net
