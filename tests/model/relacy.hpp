#pragma once

// Relacy, without the macros by which it takes over a program. It replaces `operator new`, so only
// one source file may include it.

#include <relacy/relacy.hpp>

#undef new
#undef delete
#undef malloc
#undef calloc
#undef realloc
#undef free
#undef memory_order_relaxed
#undef memory_order_acquire
#undef memory_order_release
#undef memory_order_acq_rel

namespace warren::model {

/// Leaves the heap to malloc. Relacy would take whatever outlives an execution for a leak.
struct UntrackedHeap : rl::context {
  static void in(rl::context& context) noexcept { context.*(&UntrackedHeap::disable_alloc_) = 1; }
};

}  // namespace warren::model
