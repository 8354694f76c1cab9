#pragma once

#include <unistd.h>

#include <string>

#include "parser.hpp"

namespace warren::cli {

/// Gives a destructive verb `--yes`.
void add_yes(const Verb& verb);

/// Where `keyboard` is a terminal and `--yes` was not given, asks `question`, and throws unless the
/// answer is yes.
void ask_first(const Invocation& args, const std::string& question, int keyboard = STDIN_FILENO);

}  // namespace warren::cli
