#pragma once

#include <warren/options.hpp>

namespace warren::detail {

/// Calls `visit(name, member)` for each option of a queue.
template <class Visit>
void for_each_option(const Visit& visit) {
  visit("durable", &QueueOptions::durable);
  visit("exclusive", &QueueOptions::exclusive);
  visit("auto_delete", &QueueOptions::auto_delete);
  visit("overflow", &QueueOptions::overflow);
  visit("max_bytes", &QueueOptions::max_bytes);
  visit("max_messages", &QueueOptions::max_messages);
  visit("ttl", &QueueOptions::ttl);
  visit("max_attempts", &QueueOptions::max_attempts);
  visit("retry_delay", &QueueOptions::retry_delay);
  visit("dead_letter", &QueueOptions::dead_letter);
  visit("preallocate", &QueueOptions::preallocate);
  visit("max_priority", &QueueOptions::max_priority);
  visit("single_active", &QueueOptions::single_active);
  visit("expires", &QueueOptions::expires);
  visit("max_ready_bytes", &QueueOptions::max_ready_bytes);
  visit("label", &QueueOptions::label);
}

/// `Errc::invalid_argument` unless each option is within its limits, and they go together.
void check_options(std::string_view queue, const QueueOptions& options);

/// Whether `target` is `DeadLetter::none()`, whatever its `may_drop`.
inline bool is_nowhere(const DeadLetter& target) noexcept {
  return !target.is_exchange && target.name.empty();
}

/// The queue that takes the dead letters of `queue`, unless its options name another.
std::string own_dead_letters(std::string_view queue);

/// Whether declaring `wanted` would change nothing about a queue that has `stated`.
inline bool is_stated_in(const QueueOptions& wanted, const QueueOptions& stated) {
  bool all = true;
  for_each_option([&](const char*, auto option) {
    all &= !(wanted.*option) || wanted.*option == stated.*option;
  });
  return all;
}

}  // namespace warren::detail
