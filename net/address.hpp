#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warren::net {

/// Where a server listens.
struct Address {
  std::string host = "127.0.0.1";
  /// 0 takes any port that is free.
  std::uint16_t port = 0;
};

/// The same with its host as an IP address. A name that has none is `Errc::invalid_argument`.
Address resolved(const Address& address);

/// Whether the host, which is an IP address, is one that no other host can reach.
bool is_loopback(const Address& address);

/// Such as "amqp://[::1]:5672".
std::string url_of(std::string_view scheme, const Address& address);

}  // namespace warren::net
