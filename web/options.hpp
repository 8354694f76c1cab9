#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warren::web {

struct Address {
  std::string host = "127.0.0.1";
  /// 0 takes any port that is free.
  std::uint16_t port = 0;
};

enum class Admit : std::uint8_t {
  directory,  ///< Users of this host who may enter the broker's directory.
  anyone,
};

struct Access {
  Admit admit = Admit::directory;
  /// Names that a request's Host may have, beside "localhost" and any IP address.
  std::vector<std::string> hosts;
};

}  // namespace warren::web
