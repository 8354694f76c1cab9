#pragma once

namespace warren::web {

/// The page and `warren top` call a client stuck once it has held messages of a queue, and settled
/// none, for this long.
inline constexpr double stuck_seconds = 3;

}  // namespace warren::web
