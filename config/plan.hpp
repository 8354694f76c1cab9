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

/// Declares an exchange whose type is known only at run time.
Exchange declare(const Client& mq, const std::string& name, ExchangeType type);

/// What makes `broker` have all that `file` lists. Where the two disagree it throws
/// `Errc::conflict`, naming each line. The changes refer to `file`.
std::vector<Change> plan_additions(const File& file, const Topology& broker);

/// What removes the rest. A listed queue's dead letters stay, as does what no file can list.
std::vector<Change> plan_removals(const File& file, Topology broker);

/// Makes the changes in order, telling `done` of each.
void carry_out(const std::vector<Change>& changes, const Client& mq,
               const std::function<void(const Change&)>& done);

}  // namespace warren::config
