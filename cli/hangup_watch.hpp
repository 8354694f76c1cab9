#pragma once

#include <thread>

#include "descriptor.hpp"

namespace warren::cli {

/// Requests a stop if standard output is a pipe that has lost its reader.
void stop_without_reader();

/// Requests a stop when standard output loses its reader, so that `warren subscribe | head -1`
/// ends without waiting for another message.
class HangupWatch {
 public:
  HangupWatch();
  ~HangupWatch();

 private:
  Descriptor cancel_;
  std::thread thread_;
};

}  // namespace warren::cli
