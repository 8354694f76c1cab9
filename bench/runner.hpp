#pragma once

#include <optional>
#include <string>
#include <vector>

#include "peers/peer.hpp"
#include "results.hpp"

namespace bench {

struct Settings {
  /// A regular expression, searched for in each `trial/row` and each survey's name.
  std::string only;
  /// For each trial; unset gives each its own time.
  std::optional<double> seconds;
  /// Everything is as short and small as it can be, and the figures mean nothing.
  bool quick = false;
  PeerSettings peers;
};

/// The chosen rows, with those that they are compared against, and the chosen surveys.
struct Programme {
  std::vector<Trial> trials;
  std::vector<Survey> surveys;
};

Programme choose(const Settings& settings);

/// These start the daemons that they need in a private directory, and leave nothing behind.
Section run(Trial trial, const Settings& settings);
Section run(const Survey& survey, const Settings& settings);

}  // namespace bench
