#pragma once

#include <fmt/core.h>

#include <warren/warren.hpp>

namespace warren::bindings {

/// The error for a call that C++ reports by its code alone.
inline Error call_failure(Errc code, std::string_view queue, const Delivery& reply) {
  switch (code) {
    case Errc::remote:
      return {code, fmt::format("the responder of queue {:?} failed: {:?}", queue, reply.text())};
    case Errc::timeout:
      return {code, fmt::format("no reply came from queue {:?} in time; start a responder, or "
                                "allow more time",
                                queue)};
    default:
      return {code, fmt::format("a call to queue {:?} failed as {}; the queue's own call says why",
                                queue, to_string(code))};
  }
}

}  // namespace warren::bindings
