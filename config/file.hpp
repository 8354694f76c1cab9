#pragma once

#include <string>

#include "config/settings.hpp"
#include "config/topology.hpp"

namespace warren::config {

/// What a configuration file says.
struct File {
  std::string path;
  Settings settings{};
  Topology topology{};
};

/// Reads and checks a file; "-" is standard input. Its mistakes are `Errc::invalid_argument`.
File read_file(const std::string& path);

}  // namespace warren::config
