#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "model/memory.hpp"
#include "shm/fail.hpp"

namespace warren::model {

/// The latest steps of an execution.
class Trace {
 public:
  struct Step {
    int thread;
    const char* action;
    const void* address;
    std::uint64_t value;
    Site site;
  };

  void clear() noexcept { count_ = 0; }
  void add(const Step& step) noexcept { steps_[count_++ % steps_.size()] = step; }

  std::string lines() const {
    std::string lines;
    for (std::size_t index = count_ - std::min(count_, steps_.size()); index < count_; ++index) {
      const auto& [thread, action, address, value, site] = steps_[index % steps_.size()];
      const std::string_view file = site.file_name();
      lines += text("thread {} {:12} {:14} {:16x} {}:{}\n", thread, action, address, value,
                    file.substr(file.rfind('/') + 1), site.line());
    }
    return lines;
  }

 private:
  std::array<Step, 512> steps_{};
  std::size_t count_ = 0;
};

}  // namespace warren::model
