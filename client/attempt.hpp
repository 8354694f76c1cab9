#pragma once

#include <warren/error.hpp>

namespace warren::detail {

/// What `attempt` returns, or the code of what it throws.
template <class Attempt>
Errc code_of(const Attempt& attempt) noexcept {
  try {
    return attempt();
  } catch (const Error& error) {
    return error.code();
  } catch (...) {
    return Errc::system;
  }
}

}  // namespace warren::detail
