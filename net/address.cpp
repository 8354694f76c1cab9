#include "net/address.hpp"

#include <fmt/core.h>
#include <netdb.h>

#include <array>
#include <warren/error.hpp>

#include "text/display.hpp"

namespace warren::net {

Address resolved(const Address& address) {
  addrinfo* found = nullptr;
  std::array<char, NI_MAXHOST> host{};
  int error = ::getaddrinfo(address.host.c_str(), nullptr, nullptr, &found);
  if (error == 0) {
    error = ::getnameinfo(found->ai_addr, found->ai_addrlen, host.data(), host.size(), nullptr, 0,
                          NI_NUMERICHOST);
    ::freeaddrinfo(found);
  }
  if (error != 0) {
    throw Error(Errc::invalid_argument,
                fmt::format("cannot listen on {}: {}; give one of this host's IP addresses",
                            in_quotes(address.host), ::gai_strerror(error)));
  }
  return {host.data(), address.port};
}

bool is_loopback(const Address& address) {
  return address.host.starts_with("127.") || address.host == "::1";
}

std::string url_of(std::string_view scheme, const Address& address) {
  const bool is_v6 = address.host.find(':') != std::string::npos;
  return fmt::format("{}://{}:{}", scheme, is_v6 ? '[' + address.host + ']' : address.host,
                     address.port);
}

}  // namespace warren::net
