#include "daemon/caretaker.hpp"

#include "shm/census.hpp"
#include "shm/repair.hpp"
#include "shm/sleepers.hpp"

namespace warren::daemon {

namespace {

using namespace std::chrono_literals;
using Trim = shm::BlockPool::Trim;

// Each is longer than the time for which one nudge stands for later ones.
constexpr shm::Duration tidy_interval = 1s;
constexpr shm::Duration wake_check_delay = 50ms;

constexpr shm::Duration pressure_interval = 50ms;
/// No sum of counters, so that a queue's first look never finds it quiet.
constexpr std::uint64_t unseen = ~std::uint64_t{0};

}  // namespace

void Caretaker::read_nudges(shm::Time now) {
  // A pipe holds a page at the least. If it may have been full, a nudge may be lost.
  std::array<std::uint64_t, 512> nudges;
  const ssize_t bytes = ::read(board_.nudge_fifo().fd(), nudges.data(), sizeof nudges);
  if (bytes == sizeof nudges) {
    for (int pages = 0;
         pages < 256 && ::read(board_.nudge_fifo().fd(), nudges.data(), bytes) > 0;) {
      ++pages;
    }
    consider_buffers(now);
    for (const shm::QueueId id : queues_.ids()) {
      for (const auto reason : {shm::Nudge::woke, shm::Nudge::grew, shm::Nudge::deleted,
                                shm::Nudge::died, shm::Nudge::expiring}) {
        answer(reason, id, now);
      }
    }
    return;
  }
  for (ssize_t index = 0; index < bytes / 8; ++index) {
    answer(shm::Nudge(nudges[index] & 0xff), shm::QueueId(nudges[index] >> 8), now);
  }
}

void Caretaker::answer(shm::Nudge reason, shm::QueueId id, shm::Time now) {
  switch (reason) {
    case shm::Nudge::woke: {
      // An earlier check stays, and another follows it.
      const shm::Time due = now + wake_check_delay;
      woken_.try_emplace(id, Checks{due, due}).first->second.last = due;
      break;
    }
    case shm::Nudge::grew:
      grew_ = true;
      watch(id, now);
      break;
    case shm::Nudge::deleted:
      queues_.remove_if_ended(id);
      break;
    case shm::Nudge::lent:
      has_buffers_ = true;
      tidy_at_ = std::min(tidy_at_, now + tidy_interval);
      break;
    case shm::Nudge::died:
      undertaker_.expect_dead(id, now);
      break;
    case shm::Nudge::expiring:
      undertaker_.expect_expiry(id, now);
      break;
    case shm::Nudge::pressure:
      relieve_at_ = std::max(now, relieved_at_ + pressure_interval);
      break;
  }
}

void Caretaker::watch(shm::QueueId id, shm::Time now) {
  watched_[id] = unseen;
  tidy_at_ = std::min(tidy_at_, now + tidy_interval);
}

void Caretaker::consider(shm::Segment& queue, shm::Time now) {
  undertaker_.consider(queue, now);
  if (shm::has_surplus(queue) && !watched_.contains(queue.id())) {
    watch(queue.id(), now);
  }
}

void Caretaker::consider_buffers(shm::Time now) {
  if (!has_buffers_ && !shm::Directory::numbers_in(board_.directory().loans()).empty()) {
    answer(shm::Nudge::lent, {}, now);
  }
}

void Caretaker::clear_buffers_of(shm::Seat seat, shm::Time now) {
  buffers_.collect_after(seat, buffer_oracle());
  consider_buffers(now);
}

shm::BufferCollector::IsLive Caretaker::buffer_oracle() const {
  // A queue is mapped once for all the buffers that name it.
  const auto mapped = std::make_shared<std::map<shm::QueueId, std::unique_ptr<shm::Segment>>>();
  return [this, mapped](const shm::BufferReference& reference) -> std::optional<bool> {
    try {
      auto& queue = (*mapped)[reference.queue];
      if (!queue) {
        queue = std::make_unique<shm::Segment>(board_, reference.queue);
      }
      return reference.is_live(*queue);
    } catch (const Error& error) {
      if (error.code() != Errc::corrupt && error.code() != Errc::not_found) {
        throw;
      }
      return error.code() == Errc::not_found ? std::optional(false) : std::nullopt;
    }
  };
}

void Caretaker::collect_buffers(bool is_short) {
  has_buffers_ = buffers_.collect(buffer_oracle(), is_alive_, is_short);
}

bool Caretaker::tidy(shm::Segment& queue, std::uint64_t& last_traffic) const {
  const QueueStats stats = shm::stats_of(queue);
  const std::uint64_t traffic = stats.published + stats.acked + stats.dropped;
  const bool quiet = std::exchange(last_traffic, traffic) == traffic;
  if (quiet) {
    shm::close_idle_lanes(queue);
  }
  // A backlog with no consumer cannot drain, and a new consumer nudges.
  const bool may_drain = stats.held != 0 || (stats.ready != 0 && stats.consumers != 0);
  return shm::shrink(queue, Trim::idle) || !quiet || (may_drain && shm::has_surplus(queue));
}

void Caretaker::relieve_pressure() {
  for (const auto& [id, traffic] : watched_) {
    queues_.visit(id, [](shm::Segment& queue) {
      shm::close_idle_lanes(queue);
      shm::shrink(queue, Trim::all);
    });
  }
  collect_buffers(true);
  queues_.recount_memory();
}

shm::Time Caretaker::step(shm::Time now) {
  if (now >= relieve_at_) {
    relieve_at_ = shm::never;
    relieve_pressure();
    relieved_at_ = shm::Clock::now();
  }
  if (now >= tidy_at_) {
    tidy_at_ = now + tidy_interval;
    for (auto entry = watched_.begin(); entry != watched_.end();) {
      bool again = false;
      queues_.visit(entry->first, [&](shm::Segment& queue) { again = tidy(queue, entry->second); });
      entry = again ? std::next(entry) : watched_.erase(entry);
    }
    if (has_buffers_) {
      collect_buffers(false);
    }
    if (std::exchange(grew_, false)) {
      queues_.recount_memory();
    }
    tidy_at_ = watched_.empty() && !has_buffers_ ? shm::never : tidy_at_;
  }
  shm::Time next = std::min({tidy_at_, relieve_at_, queues_.remove_unused(now)});
  for (auto entry = woken_.begin(); entry != woken_.end();) {
    Checks& checks = entry->second;
    if (now >= checks.next) {
      queues_.visit(entry->first, shm::wake_if_ready);
      checks.next = checks.last;
    }
    if (now >= checks.next) {
      entry = woken_.erase(entry);
    } else {
      next = std::min(next, entry++->second.next);
    }
  }
  return next;
}

}  // namespace warren::daemon
