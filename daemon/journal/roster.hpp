#pragma once

#include <concurrentqueue.h>

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "daemon/journal/stored_exchanges.hpp"
#include "daemon/log.hpp"
#include "shm/doorbell.hpp"
#include "shm/sleepers.hpp"

namespace warren::journal {

/// The durable queues, as the journal's thread knows them. A queue is *hot*, and polled, or has the
/// journal's mark in it, so that the next publish or ack rings.
class Roster {
 public:
  struct Queue {
    Change declaration;
    StoredBindings bindings;
    std::unique_ptr<shm::Segment> segment;
    shm::Mark mark{0};
    /// When it last changed, or got its mark.
    shm::Time since{};
    bool damaged = false;
  };
  using OnChange = std::function<void(const Change&)>;

  Roster(shm::Board& board, const daemon::Log& log);

  /// For the daemon's other threads, one at a time.
  void post(Change change);
  void ring() const;

  void take_rings();
  /// Takes the changes that were posted, and heats the queues that have rung.
  void refresh(const OnChange& on_change);
  /// Whether somebody has asked for a sweep since the last `take_request`.
  bool is_requested() const noexcept { return requested_; }
  bool take_request() noexcept { return std::exchange(requested_, false); }
  /// Calls `visit` with changes that would declare everything.
  void describe(const OnChange& visit) const;
  /// About how long those are.
  std::uint64_t description_bytes() const noexcept {
    return description_bytes_ + exchanges_.bytes();
  }

  bool has_hot() const noexcept { return !hot_.empty(); }
  void heat_all();
  /// Calls `work(segment, is_last_look)` for each hot queue. It returns whether the queue changed.
  void for_each_hot(const std::function<bool(shm::Segment&, bool)>& work);
  /// Follows a sweep that began at `swept_at`: marks the quiet queues, and stops polling those that
  /// have had their last look.
  void cool(shm::Time swept_at);
  /// Returns at a ring, or at the deadline.
  void sleep(shm::Time deadline);

 private:
  void apply(const Change& change);
  void read_changes(const OnChange& on_change);
  void heat(Queue& queue);
  void give_up(Queue& queue, const Error& error);

  shm::Board& board_;
  const daemon::Log& log_;
  moodycamel::ConcurrentQueue<Change> posted_;
  /// With one token, changes keep their order whichever thread posts them.
  moodycamel::ProducerToken token_{posted_};
  shm::Doorbell doorbell_;
  std::map<shm::QueueId, Queue> queues_;
  std::map<shm::QueueId, Queue*> hot_;
  std::set<shm::QueueId> unmapped_;
  StoredExchanges exchanges_;
  std::uint64_t description_bytes_ = 0;
  bool requested_ = false;
  bool rung_ = false;
};

}  // namespace warren::journal
