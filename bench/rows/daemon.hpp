#pragma once

#include <filesystem>
#include <span>

#include "method/contender.hpp"
#include "method/process.hpp"

namespace bench {

/// The broker's directory within a trial's.
inline std::filesystem::path broker_dir(const std::filesystem::path& dir) { return dir / "warren"; }

/// Starts the `warrend` that was built beside this program. Clients wait for it on their own.
inline Process start_warrend_with(const std::filesystem::path& dir,
                                  std::vector<std::string> environment) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("warrend");
  return Process::exec({program, "--dir", broker_dir(dir)}, std::move(environment),
                       dir / "warrend.log");
}

inline Process start_warrend(const std::filesystem::path& dir, std::span<const Work> = {}) {
  return start_warrend_with(dir, {});
}

}  // namespace bench
