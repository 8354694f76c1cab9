#pragma once

#include <string>
#include <vector>

namespace warren::manual {

struct Argument {
  /// Such as "-v" and "--verbose"; none for a positional argument.
  std::vector<std::string> flags;
  /// Such as "QUEUE" or "fair|round-robin"; empty for a flag that takes no value.
  std::string value;
  std::string help;
  bool required = false;
  bool repeats = false;
};

/// A program or one of its verbs.
struct Command {
  std::string name;
  std::string summary;
  std::string notes;
  std::vector<Argument> positionals{};
  std::vector<Argument> options{};
  std::vector<Command> verbs{};
};

/// The program's man page, in roff.
std::string man_page(const Command& program);

/// What the last of `words` could become, a line each, with a tab before any description. The line
/// "\tfiles" asks the shell for the names of files.
std::string completions(const Command& program, std::vector<std::string> words);

}  // namespace warren::manual
