#include "daemon/undertaker.hpp"

#include "daemon/dead_letters.hpp"
#include "shm/census.hpp"
#include "shm/expiry.hpp"
#include "shm/reader.hpp"

namespace warren::daemon {

namespace {

using namespace std::chrono_literals;

constexpr shm::Duration shortest_wait = 10ms;
constexpr shm::Duration expiry_poll_interval = 20ms;
constexpr shm::Duration longest_poll_interval = 1s;
/// Longer than the time for which one nudge stands for later ones.
constexpr shm::Duration dead_watch_time = 50ms;
constexpr int ranking_share = 20;
constexpr std::size_t expiries_per_look = 65536;

}  // namespace

void Undertaker::expect_dead(shm::QueueId id, shm::Time now) {
  watches_[id].dead_until = now + dead_watch_time;
  agenda_.set(id, std::min(now, agenda_.due(id)));
}

void Undertaker::expect_expiry(shm::QueueId id, shm::Time now) {
  Watch& watch = watches_[id];
  watch.expires = true;
  watch.traffic.reset();
  agenda_.set(id, std::min(now, agenda_.due(id)));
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
  const std::uint64_t traffic =
      before.published + before.held + before.acked + before.requeued + before.dropped;
  const bool quiet = std::exchange(watch.traffic, traffic) == traffic;
  watch.quiet_since = quiet ? watch.quiet_since : now;
  if (quiet) {
    shm::unwatch_expiry(queue);
  }
  shm::Time first = shm::Reader(queue, {}).expire(now, expiries_per_look);
  if (queue.max_priority() != 0 && now < watch.ranks_at) {
    first = std::min(first, watch.ranks_at);
  } else if (queue.max_priority() != 0) {
    // Finding the highest priority takes a pass over the backlog, which gets a share of the time.
    const shm::Time start = shm::Clock::now();
    first = std::min(first, shm::Reader(queue, {.ranks = true}).expire(now, expiries_per_look));
    watch.ranks_at = start + ranking_share * (shm::Clock::now() - start);
  }
  if (shm::stats_of(queue).expired != before.expired) {
    queue.board().nudge(shm::Nudge::grew, queue.id());
  }
  const shm::Time due = first <= now ? now : std::max(first, now + shortest_wait);
  // A consumer may take the first message and uncover one that has expired, and it tells nobody.
  const bool may_uncover =
      before.ready > 1 && before.consumers != 0 &&
      topology_.queues().at(queue.id()).options.dead_letter.value_or(DeadLetter::none()) !=
          DeadLetter::none();
  if (quiet && !may_uncover) {
    return due;
  }
  return std::min(due, now + std::clamp((now - watch.quiet_since) / 4, expiry_poll_interval,
                                        longest_poll_interval));
}

shm::Time Undertaker::move_dead(shm::Segment& queue, Watch& watch, shm::Time now) {
  const Topology::Queue& declared = topology_.queues().at(queue.id());
  const MoveOutcome outcome = move_dead_letters(queue, declared, queues_);
  if (outcome.moved != 0) {
    watch.patience = {};
    queue.board().nudge(shm::Nudge::grew, queue.id());
    // Where they may be dropped they are routine, as in a queue that delays messages.
    const bool routine = declared.options.dead_letter && declared.options.dead_letter->may_drop;
    log_(routine ? LogLevel::debug : LogLevel::info,
         "{} messages of queue {:?} became dead letters", outcome.moved, declared.name);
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
  return agenda_.step(now, [&](shm::QueueId id) {
    Watch& watch = watches_.at(id);
    shm::Time due = shm::never;
    queues_.visit(id, [&](shm::Segment& queue) {
      due = watch.expires ? expire(queue, watch, now) : shm::never;
      due = std::min(due, move_dead(queue, watch, now));
    });
    if (due == shm::never) {
      watches_.erase(id);
    }
    return due;
  });
}

}  // namespace warren::daemon
