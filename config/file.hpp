#pragma once

#include <map>
#include <string>
#include <string_view>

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

/// The text of a file that lists `topology`, which must be listable.
std::string to_toml(const Topology& topology);

/// The options that are set, by name, each with its value as a file has it.
std::map<std::string_view, std::string> option_texts(const QueueOptions& options);

}  // namespace warren::config
