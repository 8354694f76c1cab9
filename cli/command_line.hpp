#pragma once

#include "parser.hpp"

namespace warren::cli {

/// Gives the program every verb and flag.
void define_verbs(Verb& program);

}  // namespace warren::cli
