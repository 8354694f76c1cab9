#pragma once

#include "client/outlet.hpp"
#include "client/refusal.hpp"

namespace warren::detail {

struct Skip {
  /// A queue that is deleted under an exchange is as good as unbound.
  bool deleted = false;
  bool full = false;
  /// A queue that refuses the message by its caps, and would not have it wait.
  bool refused = false;
  /// One of those that makes it a dead letter.
  bool turned_away = false;
};

struct Sent {
  std::size_t reached = 0;
  Refusal refusal{};
  /// Whether a loan's extent now belongs to the message.
  bool adopted = false;
};

/// Puts a message in every queue, or in none: it reserves in all before it commits in any. It never
/// waits, and holds nothing afterwards.
Sent fan_out(std::span<Outlet* const> outlets, const shm::Draft& draft, Skip skip);

/// The same for the usual case, in which a small message fits each queue's open block. If it does
/// not, this returns false and has done nothing.
bool try_append_to_all(std::span<Outlet* const> outlets, Bytes body, Bytes envelope);

Refusal refusal_for(const Outlet& outlet, shm::Room room) noexcept;

}  // namespace warren::detail
