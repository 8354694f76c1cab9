#pragma once

#include <map>
#include <string>
#include <string_view>

#include "config/topology.hpp"

namespace warren::config {

/// The text of a file that lists `topology`, which must be listable.
std::string to_toml(const Topology& topology);

using OptionTexts = std::map<std::string_view, std::string>;

/// The options that are set, by name, each with its value as a file has it.
OptionTexts option_texts(const QueueOptions& options);
OptionTexts option_texts(const ExchangeOptions& options);

/// A binding's arguments, as a file has them.
std::string arguments_text(const Table& arguments);

}  // namespace warren::config
