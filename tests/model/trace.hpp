#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/memory.hpp"
#include "shm/fail.hpp"

namespace warren::model {

inline std::string_view file_of(Site site) noexcept {
  const std::string_view path = site.file_name();
  return path.substr(path.rfind('/') + 1);
}

/// The steps of an execution.
class Trace {
 public:
  struct Step {
    int thread;
    const char* action;
    const void* address;
    std::uint64_t value;
    Site site;
  };

  std::size_t size() const noexcept { return steps_.size(); }
  void clear() noexcept { steps_.clear(); }
  void add(const Step& step) { steps_.push_back(step); }

  /// A line for each step, except that a spin shows only its first rounds.
  std::string lines() const {
    std::string lines;
    std::map<std::string, int> repeats;
    for (const auto& [thread, action, address, value, site] : steps_) {
      const std::string line = text("thread {} {:13} {:14} {:16x} {}:{}\n", thread, action, address,
                                    value, file_of(site), site.line());
      lines += ++repeats[line] <= 8 ? line : "";
    }
    return lines;
  }

 private:
  std::vector<Step> steps_;
};

}  // namespace warren::model
