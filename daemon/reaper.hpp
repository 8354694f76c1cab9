#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "daemon/caretaker.hpp"
#include "daemon/queue_store.hpp"

namespace warren::daemon {

/// Knows the clients, and takes back what each had once the kernel says that it is gone. A timeout
/// or a pid never decides that, so a stopped client is never taken for dead.
class Reaper {
 public:
  Reaper(shm::Board& board, const Topology& topology, QueueStore& queues, Caretaker& caretaker,
         const Log& log);

  std::size_t client_count() const noexcept { return clients_.size(); }
  bool knows(shm::ClientId id) const { return clients_.contains(id); }
  bool is_taken(shm::Seat seat) const { return !free_seats_.contains(seat); }

  /// Makes a card, which the client locks next.
  shm::ClientId enrol(const std::string& name, std::int64_t pid);
  /// Has `step` look at a client's lock: its card was closed, or the connection that enrolled it.
  void suspect(shm::ClientId id, shm::Time now);
  /// Looks at every client, as when events may have been missed.
  void suspect_all(shm::Time now);
  /// From now on, an unlocked card means that its client is gone.
  void expect_lock(shm::ClientId id);

  /// Does what is due, and returns when the next thing is.
  shm::Time step(shm::Time now);

 private:
  struct Suspicion {
    shm::Time look_at;
    shm::Duration wait;
  };

  bool is_gone(shm::ClientId id) const;
  void reap(shm::ClientId id, shm::Time now);

  shm::Board& board_;
  const Topology& topology_;
  QueueStore& queues_;
  Caretaker& caretaker_;
  const Log& log_;
  std::set<shm::ClientId> clients_;
  /// Those that may not have locked their cards yet.
  std::set<shm::ClientId> enrolling_;
  std::set<shm::Seat> free_seats_;
  std::map<shm::ClientId, Suspicion> suspects_;
};

}  // namespace warren::daemon
