#pragma once

#include <string>
#include <vector>

#include "invocation.hpp"
#include "json.hpp"

// A listing is built once as JSON. A terminal gets tables drawn from that, and a pipe gets exact
// values between tabs, with no headings.
namespace warren::cli {

/// Prints an array of objects, of which the text forms show `columns`.
void print_list(const Invocation& args, const Json& objects,
                const std::vector<std::string>& columns);

/// Prints a line for each member. A nested object's members join them, and each array of objects
/// follows as a table; in a pipe, its rows start with the array's name.
void print_one(const Invocation& args, const Json& object);

}  // namespace warren::cli
