#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warren::web {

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
