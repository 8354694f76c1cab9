#include "client/fan_out.hpp"

#include "shm/shared_buffer.hpp"

namespace warren::detail {

namespace {

using Outlets = std::span<Outlet* const>;

bool is_skipped(const Refusal& refusal, Skip skip) {
  if (refusal.code == Errc::not_found) {
    return skip.deleted;
  }
  return refusal.queue->overflow() == Overflow::skip || (skip.full && refusal.code == Errc::full) ||
         (skip.refused && refusal.is_by_cap() && !refusal.is_worth_waiting()) ||
         (skip.turned_away && refusal.turns_away());
}

Refusal reserve(Outlets outlets, const shm::Draft& draft, Skip skip) {
  for (Outlet* outlet : outlets) {
    Refusal refusal =
        check_size(*outlet->queue, std::max(draft.body.size(), draft.envelope.size()));
    if (!refusal || outlet->queue->deleted()) {
      refusal = refusal_for(*outlet, outlet->producer.reserve(draft));
    }
    if (refusal.room == shm::Room::no_ready_bytes && refusal.is_worth_waiting() &&
        draft.body.size() > outlet->queue->header().max_ready_bytes.load(shm::relaxed)) {
      refusal = {Errc::too_large, refusal.queue, refusal.room, draft.body.size()};
    }
    outlet->reserved = !refusal;
    outlet->turned_away = refusal.turns_away();
    if (outlet->turned_away) {
      outlet->producer.turn_away(draft);
    }
    if (refusal && !is_skipped(refusal, skip)) {
      return refusal;
    }
  }
  return {};
}

Sent commit(Outlets outlets, const shm::Draft& draft) {
  // A loan's extent may be reused as soon as its own queue has it, so every copy comes first.
  for (Outlet* outlet : outlets) {
    if (outlet->reserved) {
      outlet->producer.fill(draft);
      if (draft.buffer != nullptr) {
        draft.buffer->refer(outlet->queue, outlet->producer.reference());
      }
    }
  }
  Sent sent;
  for (Outlet* outlet : outlets) {
    if (outlet->reserved) {
      sent.adopted |= outlet->producer.commit();
      ++sent.reached;
    } else if (!outlet->turned_away) {
      shm::count_missed(*outlet->queue);
    }
  }
  for (Outlet* outlet : outlets) {
    if (outlet->reserved) {
      outlet->producer.notify();
    }
  }
  return sent;
}

[[gnu::noinline]] void cancel(Outlets outlets) {
  for (Outlet* outlet : outlets) {
    outlet->producer.cancel();
  }
}

}  // namespace

Refusal refusal_for(const Outlet& outlet, shm::Room room) noexcept {
  if (room == shm::Room::enough) {
    return {};
  }
  return {room == shm::Room::deleted ? Errc::not_found : Errc::full, outlet.queue.get(), room};
}

[[gnu::flatten]] bool try_append_to_all(Outlets outlets, Bytes body, Bytes envelope) {
  const shm::Draft draft{body, envelope};
  try {
    for (Outlet* outlet : outlets) {
      if (!outlet->producer.hold_lane() || !outlet->producer.can_append(draft)) [[unlikely]] {
        cancel(outlets);
        return false;
      }
    }
    for (Outlet* outlet : outlets) {
      outlet->producer.append(draft);
    }
    for (Outlet* outlet : outlets) {
      outlet->producer.notify();
    }
    return true;
  } catch (...) {
    cancel(outlets);
    throw;
  }
}

Sent fan_out(Outlets outlets, const shm::Draft& draft, Skip skip) {
  try {
    if (const Refusal refusal = reserve(outlets, draft, skip)) {
      cancel(outlets);
      return {0, refusal};
    }
    return commit(outlets, draft);
  } catch (...) {
    cancel(outlets);
    throw;
  }
}

}  // namespace warren::detail
