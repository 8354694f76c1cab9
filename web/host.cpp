#include "web/host.hpp"

#include <arpa/inet.h>
#include <strings.h>

#include <algorithm>

namespace warren::web {

bool is_own_host(std::string_view header, const std::vector<std::string>& names) {
  if (const std::size_t colon = header.find_last_not_of("0123456789");
      colon != std::string_view::npos && header[colon] == ':') {
    header = header.substr(0, colon);
  }
  in6_addr address{};
  if (header.starts_with('[') && header.ends_with(']')) {
    const std::string inner(header.substr(1, header.size() - 2));
    return ::inet_pton(AF_INET6, inner.c_str(), &address) == 1;
  }
  const std::string host(header);
  const auto is_host = [&](const std::string& name) {
    return ::strcasecmp(name.c_str(), host.c_str()) == 0;
  };
  return ::inet_pton(AF_INET, host.c_str(), &address) == 1 || is_host("localhost") ||
         std::ranges::any_of(names, is_host);
}

}  // namespace warren::web
