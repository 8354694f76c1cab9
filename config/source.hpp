#pragma once

#include <string>

namespace warren::config {

/// The bytes of a configuration file; "-" is standard input. A failure is `Errc::invalid_argument`.
std::string read_text(const std::string& path);

/// A path as the file at `file` has it, which is relative to that. Throws `std::invalid_argument`.
std::string path_in(const std::string& file, const std::string& word);

}  // namespace warren::config
