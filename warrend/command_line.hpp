#pragma once

#include <optional>

#include "config/file.hpp"

namespace warren::program {

/// The configuration file, if one is named, with the environment and then the flags laid over its
/// settings. Empty once `--help` or the like is answered; a mistake is `Errc::invalid_argument`.
std::optional<config::File> configure(int argc, char** argv);

}  // namespace warren::program
