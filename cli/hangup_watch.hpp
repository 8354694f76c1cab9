#pragma once

#include <thread>
#include <warren/client.hpp>

#include "descriptor.hpp"

namespace warren::cli {

/// Throws if standard output is a pipe that has lost its reader.
void require_reader();

/// Stops the client when standard output loses its reader, so that `warren subscribe | head -1`
/// ends without waiting for another message.
class HangupWatch {
 public:
  explicit HangupWatch(const Client& mq);
  ~HangupWatch();

 private:
  Descriptor cancel_;
  std::thread thread_;
};

}  // namespace warren::cli
