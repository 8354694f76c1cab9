#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warren::web {

/// Whether a Host header names this server. A page elsewhere can have a browser send a name of its
/// own to this address, but not "localhost" or a bare IP address.
bool is_own_host(std::string_view header, const std::vector<std::string>& names);

}  // namespace warren::web
