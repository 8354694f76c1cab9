#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Names and bodies are arbitrary bytes. These keep them from acting on a terminal.
namespace warren {

/// In double quotes, with C escapes for control characters and invalid UTF-8.
std::string in_quotes(std::string_view text);

/// The same escapes without the quotes, and with the characters in `spared` left as they are.
std::string printable(std::string_view text, std::string_view spared = "\n\t\"\\");

/// A name within one line: bare if that reads back plainly, and quoted otherwise.
std::string label(std::string_view name);

/// How many columns of a terminal the result of `label` takes.
std::size_t width_of(std::string_view text);

/// At most `width` columns of such text, ending in an ellipsis if some is left out.
std::string clipped(std::string_view text, std::size_t width);

/// Changes only ASCII letters.
std::string upper_case(std::string text);

/// Such as "1 message" or "2 messages".
std::string counted(std::uint64_t count, std::string_view noun);

bool is_utf8(std::string_view text);

}  // namespace warren
