#pragma once

#include <string>

namespace warren::config {

/// The bytes of a configuration file; "-" is standard input. A failure is `Errc::invalid_argument`.
std::string read_text(const std::string& path);

}  // namespace warren::config
