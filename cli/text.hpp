#pragma once

#include <string>
#include <string_view>

// Names and bodies are arbitrary bytes. These keep them from acting on a terminal.
namespace warren::cli {

/// In double quotes, with C escapes for control characters and invalid UTF-8.
std::string in_quotes(std::string_view text);

/// The same escapes without the quotes. Newlines, tabs, quotes and backslashes stay as they are.
std::string printable(std::string_view text);

/// A name within one line: bare if that reads back plainly, and quoted otherwise.
std::string label(std::string_view name);

/// Writes a line to standard error.
void note(std::string_view message);

}  // namespace warren::cli
