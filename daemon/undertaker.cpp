#include "daemon/undertaker.hpp"

#include "daemon/dead_letters.hpp"
#include "shm/census.hpp"
#include "shm/expiry.hpp"
#include "shm/reader.hpp"

namespace warren::daemon {

namespace {

using namespace std::chrono_literals;

constexpr shm::Duration shortest_wait = 10ms;
constexpr shm::Duration expiry_poll_interval = 50ms;
/// Longer than the time for which one nudge stands for later ones.
constexpr shm::Duration dead_watch_time = 50ms;
constexpr std::size_t expiries_per_look = 65536;

}  // namespace

void Undertaker::schedule(shm::QueueId id, shm::Time due) {
  Watch& watch = watches_[id];
  if (due < watch.due) {
    agenda_.erase({watch.due, id});
    agenda_.emplace(due, id);
    watch.due = due;
  }
}

void Undertaker::expect_dead(shm::QueueId id, shm::Time now) {
  watches_[id].dead_until = now + dead_watch_time;
  schedule(id, now);
}

void Undertaker::expect_expiry(shm::QueueId id, shm::Time now) {
  watches_[id].expires = true;
  schedule(id, now);
}

void Undertaker::consider(shm::Segment& queue, shm::Time now) {
  if (shm::may_expire(queue)) {
    expect_expiry(queue.id(), now);
  }
  if (!shm::blocks_with_dead(queue).empty()) {
    expect_dead(queue.id(), now);
  }
}

void Undertaker::clear_out(shm::Segment& queue) {
  while (move_dead_letters(queue, topology_.queues().at(queue.id()), queues_).unfinished) {
  }
}

shm::Time Undertaker::expire(shm::Segment& queue, Watch& watch, shm::Time now) const {
  const QueueStats before = shm::stats_of(queue);
  const bool quiet = std::exchange(watch.published, before.published) == before.published;
  if (quiet) {
    shm::unwatch_expiry(queue);
  }
  const shm::Time first = shm::Reader(queue, {}).expire(now, expiries_per_look);
  if (shm::stats_of(queue).expired != before.expired) {
    queue.board().nudge(shm::Nudge::grew, queue.id());
  }
  const shm::Time due = first <= now ? now : std::max(first, now + shortest_wait);
  return quiet ? due : std::min(due, now + expiry_poll_interval);
}

shm::Time Undertaker::move_dead(shm::Segment& queue, Watch& watch, shm::Time now) {
  const Topology::Queue& declared = topology_.queues().at(queue.id());
  const MoveOutcome outcome = move_dead_letters(queue, declared, queues_);
  if (outcome.moved != 0) {
    watch.patience = {};
    queue.board().nudge(shm::Nudge::grew, queue.id());
    log_(LogLevel::info, "{} messages of queue {:?} became dead letters", outcome.moved,
         declared.name);
  }
  if (outcome.obstacle) {
    if (watch.patience == shm::Duration()) {
      log_(LogLevel::warning, "the dead letters of queue {:?} wait there: {}", declared.name,
           *outcome.obstacle);
    }
    watch.patience = std::clamp<shm::Duration>(2 * watch.patience, shortest_wait, 500ms);
    return now + watch.patience;
  }
  if (outcome.unfinished) {
    return now;
  }
  return now < watch.dead_until ? now + shortest_wait : shm::never;
}

shm::Time Undertaker::step(shm::Time now) {
  // Each queue gets one look, so that a long job leaves room for others.
  for (std::size_t left = agenda_.size(); left > 0 && agenda_.begin()->first <= now; --left) {
    const shm::QueueId id = agenda_.begin()->second;
    Watch& watch = watches_.at(id);
    shm::Time due = shm::never;
    queues_.visit(id, [&](shm::Segment& queue) {
      due = watch.expires ? expire(queue, watch, now) : shm::never;
      due = std::min(due, move_dead(queue, watch, now));
    });
    agenda_.erase({std::exchange(watch.due, shm::never), id});
    if (due == shm::never) {
      watches_.erase(id);
    } else {
      schedule(id, std::max(due, shm::Clock::now()));
    }
  }
  return agenda_.empty() ? shm::never : agenda_.begin()->first;
}

}  // namespace warren::daemon
