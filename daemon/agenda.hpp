#pragma once

#include <map>
#include <set>

#include "shm/clock.hpp"
#include "shm/limits.hpp"

namespace warren::daemon {

/// When each of some queues next needs a look.
class Agenda {
 public:
  /// `never` takes the queue off the agenda.
  void set(shm::QueueId id, shm::Time due) {
    if (const auto old = times_.extract(id)) {
      order_.erase({old.mapped(), id});
    }
    if (due != shm::never) {
      times_.emplace(id, due);
      order_.emplace(due, id);
    }
  }

  shm::Time due(shm::QueueId id) const {
    const auto known = times_.find(id);
    return known != times_.end() ? known->second : shm::never;
  }

  /// Calls `look(id)` for the queues that are due, which returns when each is due again. A queue
  /// gets one look, so that a long job leaves room for others. Returns when the next look is due.
  template <class Look>
  shm::Time step(shm::Time now, const Look& look) {
    for (std::size_t left = order_.size(); left > 0 && next() <= now; --left) {
      const shm::QueueId id = order_.begin()->second;
      const shm::Time again = look(id);
      set(id, std::max(again, shm::Clock::now()));
    }
    return next();
  }

 private:
  shm::Time next() const { return order_.empty() ? shm::never : order_.begin()->first; }

  std::map<shm::QueueId, shm::Time> times_;
  std::set<std::pair<shm::Time, shm::QueueId>> order_;
};

}  // namespace warren::daemon
