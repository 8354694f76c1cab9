#pragma once

#include "parser.hpp"

// The flags for a queue's options and for headers, which several verbs share.
namespace warren::cli {

void add_capacity(const Verb& verb);
void add_failures(const Verb& verb);
/// Those that make no sense for a subscriber's private queue.
void add_lifetime(const Verb& verb);

/// `purpose` starts the help, as "Add a header" does.
void add_headers(const Verb& verb, const std::string& purpose);
/// The headers that a binding asks for, and how it matches them.
void add_arguments(const Verb& verb);
/// What routes a message besides its key.
void add_routing(const Verb& verb);

}  // namespace warren::cli
