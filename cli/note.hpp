#pragma once

#include <string_view>

namespace warren::cli {

/// Writes a line to standard error.
void note(std::string_view message);

/// If standard error is a terminal, shows `status` there until the next status or note.
void show_status(std::string_view status);

}  // namespace warren::cli
