#pragma once

#include <cstdint>
#include <string>
#include <warren/delivery.hpp>

#include "invocation.hpp"

namespace warren::cli {

enum class Output : std::uint8_t { inherit, capture };

struct Outcome {
  /// Empty if the command exited with 0, and otherwise how it ended.
  std::string failure;
  std::string output;
};

/// Runs `args.command`, without a shell, with the body on its standard input and the message's
/// properties in its environment. If it cannot be started, this releases the message and throws.
Outcome run_command(const Invocation& args, Delivery& message, Output output);

}  // namespace warren::cli
