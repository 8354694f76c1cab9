#pragma once

#include <warren/options.hpp>

namespace warren::detail {

/// Calls `visit(name, member)` for each option of a queue.
template <class Visit>
void for_each_option(const Visit& visit) {
  visit("exclusive", &QueueOptions::exclusive);
  visit("auto_delete", &QueueOptions::auto_delete);
  visit("overflow", &QueueOptions::overflow);
  visit("max_bytes", &QueueOptions::max_bytes);
  visit("max_messages", &QueueOptions::max_messages);
  visit("preallocate", &QueueOptions::preallocate);
}

/// Whether declaring `wanted` would change nothing about a queue that has `stated`.
inline bool is_stated_in(const QueueOptions& wanted, const QueueOptions& stated) {
  bool all = true;
  for_each_option([&](const char*, auto option) {
    all &= !(wanted.*option) || wanted.*option == stated.*option;
  });
  return all;
}

}  // namespace warren::detail
