#include "shm/census.hpp"

#include <tuple>

namespace warren::shm {

namespace {

template <class Count>
std::uint64_t sum_slots(const Segment& queue, const Count& count) {
  std::uint64_t sum = 0;
  for (std::uint32_t index = queue.slots_used(); index-- > 0;) {
    sum += count(queue.slot(index));
  }
  return sum;
}

template <class Count>
std::uint64_t sum_lanes(const Segment& queue, const Count& count) {
  std::uint64_t sum = 0;
  for_each_bit(queue.header().used_lanes.load(acquire),
               [&](std::uint32_t index) { sum += count(queue.lane(index)); });
  return sum;
}

std::uint64_t claimed(const Slot& slot) { return slot.claimed.load(acquire); }
std::uint64_t requeued(const Slot& slot) { return Tally{slot.returned.load(acquire)}.count(); }
std::uint64_t buried(const Slot& slot) { return Tally{slot.buried.load(acquire)}.count(); }
std::uint64_t dropped(const Slot& slot) { return slot.dropped.load(acquire); }
std::uint64_t acked(const Slot& slot) {
  return slot.acked_here.load(acquire) + slot.acked_elsewhere.load(acquire);
}
std::uint64_t dead_lettered(const Slot& slot) { return slot.dead_lettered.load(acquire); }
std::uint64_t finished(const Slot& slot) {
  return acked(slot) + dropped(slot) + dead_lettered(slot);
}
std::uint64_t published(const Lane& lane) { return lane.published.load(acquire); }

/// The count of requeues wraps, and a claim can be counted before its publish is.
std::uint64_t balance(std::uint64_t difference) {
  const auto wrapped = static_cast<std::int64_t>(difference << State::claim_bits);
  return std::max<std::int64_t>(wrapped >> State::claim_bits, 0);
}

/// Those that are unclaimed, and those of them that are dead.
std::pair<std::uint64_t, std::uint64_t> count_ready_and_dead(const Segment& queue) {
  const Slot& daemon = queue.slot(daemon_slot);
  for (int tries = 0;; ++tries) {
    // Before the requeues, which include them.
    const std::uint64_t burials = sum_slots(queue, buried);
    const std::uint64_t claims = claimed(daemon);
    const Tally exhumed{queue.header().exhumed.load(acquire)};
    const std::uint64_t ready = count_ready(queue);
    const std::uint64_t dead =
        balance(burials - exhumed.count() + (exhumed.ends_with(claims + 1) ? 1 : 0));
    if (dead == 0 || claimed(daemon) == claims || tries == 16) {
      return {ready, std::min(dead, ready)};
    }
  }
}

}  // namespace

std::uint64_t held_by(const Slot& slot) noexcept {
  const std::uint64_t settled = finished(slot) + requeued(slot);
  return balance(claimed(slot) - settled);
}

std::uint64_t count_ready(const Segment& queue) {
  const std::uint64_t left = sum_slots(queue, claimed);
  return balance(sum_slots(queue, requeued) + sum_lanes(queue, published) - left);
}

std::uint64_t count_waiting(const Segment& queue) {
  const auto [ready, dead] = count_ready_and_dead(queue);
  return ready - dead;
}

std::uint64_t count_reserved(const Segment& queue) {
  return sum_lanes(queue, [](const Lane& lane) {
    const std::uint64_t reserved = lane.reserved.load(acquire);
    return reserved > published(lane) ? 1U : 0U;
  });
}

std::uint64_t count_finished(const Segment& queue) { return sum_slots(queue, finished); }

std::uint64_t count_endings(const Segment& queue) {
  return sum_slots(
      queue, [](const Slot& slot) { return finished(slot) + slot.acked_in_place.load(acquire); });
}

std::uint64_t count_consumers(const Segment& queue) {
  return sum_slots(
      queue, [](const Slot& slot) { return slot.role.load(acquire) == Role::consumer ? 1U : 0U; });
}

bool is_deserted(const Segment& queue) {
  return queue.header().had_consumer.load(acquire) != 0 && count_consumers(queue) == 0;
}

Time unused_since(const Segment& queue) {
  return count_consumers(queue) != 0 ? never : Time(Duration(queue.header().used_at.load(acquire)));
}

std::vector<Seat> consumer_seats(const Segment& queue) {
  std::vector<Seat> seats;
  for (std::uint32_t index = queue.slots_used(); index-- > 0;) {
    if (queue.slot(index).role.load(acquire) == Role::consumer) {
      seats.push_back(queue.slot(index).owner.load(relaxed));
    }
  }
  return seats;
}

std::vector<SeatHolding> holdings_of(const Segment& queue) {
  std::vector<SeatHolding> holdings;
  for (std::uint32_t index = queue.slots_used(); index-- > 0;) {
    const Slot& slot = queue.slot(index);
    const Seat seat = slot.owner.load(acquire);
    const Role role = slot.role.load(acquire);
    if (seat == Seat::none || (role == Role::none && held_by(slot) == 0)) {
      continue;
    }
    const auto known = std::ranges::find(holdings, seat, &SeatHolding::seat);
    SeatHolding& holding =
        known != holdings.end() ? *known : holdings.emplace_back(SeatHolding{seat});
    holding.consumers += role == Role::consumer ? 1 : 0;
    holding.held += held_by(slot);
    holding.settled += finished(slot) + requeued(slot);
  }
  return holdings;
}

QueueStats stats_of(const Segment& queue) {
  QueueStats stats;
  stats.acked = sum_slots(queue, acked);
  stats.dropped = sum_slots(queue, dropped) + queue.header().missed.load(relaxed);
  stats.expired = queue.header().expired.load(relaxed);
  stats.dead_lettered = sum_slots(queue, dead_lettered);
  // A slot counts a death as a requeue.
  stats.requeued = balance(sum_slots(queue, requeued) - sum_slots(queue, buried));
  stats.held = sum_slots(queue, held_by);
  std::tie(stats.ready, stats.dead) = count_ready_and_dead(queue);
  stats.published = sum_lanes(queue, published);
  stats.consumers = count_consumers(queue);
  stats.bytes = std::max<std::int64_t>(queue.header().committed.load(relaxed), 0);
  return stats;
}

}  // namespace warren::shm
