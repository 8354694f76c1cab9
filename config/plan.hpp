#pragma once

#include <functional>
#include <string>
#include <vector>
#include <warren/client.hpp>

#include "config/file.hpp"

namespace warren::config {

struct Change {
  /// One line, such as "create queue jobs".
  std::string text;
  std::function<void(const Client&)> make;
};

/// The destination must exist.
void bind(const Client& mq, const Exchange& source, const Topology::Binding& binding);
void unbind(const Client& mq, const Exchange& source, const Topology::Binding& binding);

/// What makes `broker` have all that `file` lists. Where the two disagree it throws
/// `Errc::conflict`, naming each line. The changes refer to `file`.
std::vector<Change> plan_additions(const File& file, const Topology& broker);

/// What removes the rest. What no file can list stays, as do the `amq.` exchanges and the places
/// where dead letters and unroutable messages of what is listed go.
std::vector<Change> plan_removals(const File& file, Topology broker);

/// Makes the changes in order, telling `done` of each.
void carry_out(const std::vector<Change>& changes, const Client& mq,
               const std::function<void(const Change&)>& done);

}  // namespace warren::config
