#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bridge/options.hpp"

namespace warren::config {

/// Takes one key under a [bridges.NAME] of the file at `path`, with its value or each of its list.
/// Throws `std::invalid_argument`.
void take_bridge_key(bridge::Options& options, std::string_view key,
                     const std::vector<std::string>& words, const std::string& path);

/// Checks the keys together. Throws `std::invalid_argument`, which names keys and not flags.
void complete_bridge(bridge::Options& options);

}  // namespace warren::config
