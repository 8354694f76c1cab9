#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warren::web {

/// The user who has the other end of a TCP connection open, if that end is on this host.
std::optional<uid_t> user_at_far_end(const sockaddr& near, const sockaddr& far);

/// Whether a broker's directory admits `user`: root, its owner, or a member of its group by the
/// system's user database.
bool admits(const std::filesystem::path& dir, uid_t user);

/// Whether a Host header names this server. A page elsewhere can have a browser send a name of its
/// own to this address, but not "localhost" or a bare IP address.
bool is_own_host(std::string_view header, const std::vector<std::string>& names);

}  // namespace warren::web
