#pragma once

#include <optional>
#include <string>
#include <vector>

#include "invocation.hpp"

namespace warren::cli {

/// Reads the words after the program's name. Empty once `--help` or `--version` is answered; a
/// usage error is `Errc::invalid_argument`.
std::optional<Invocation> parse_command_line(std::vector<std::string> words);

}  // namespace warren::cli
