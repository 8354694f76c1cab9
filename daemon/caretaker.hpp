#pragma once

#include <map>

#include "daemon/undertaker.hpp"
#include "shm/shared_buffer.hpp"

namespace warren::daemon {

/// Answers nudges: gives memory back once a queue has drained, and rings sleepers where a woken one
/// has not taken its message. With nothing to watch it has no timer.
class Caretaker {
 public:
  Caretaker(shm::Board& board, QueueStore& queues, Undertaker& undertaker,
            shm::BufferCollector::IsAlive is_alive) noexcept
      : board_(board),
        queues_(queues),
        undertaker_(undertaker),
        is_alive_(std::move(is_alive)),
        buffers_(board) {}

  void read_nudges(shm::Time now);
  /// Watches a queue, if it has memory to give back or work for the undertaker.
  void consider(shm::Segment& queue, shm::Time now);
  /// Watches the shared buffers, if there are any.
  void consider_buffers(shm::Time now);
  /// Removes the buffers that a client has left and nobody needs, and watches the rest.
  void clear_buffers_of(shm::Seat seat, shm::Time now);
  /// Does what is due, and returns when the next thing is.
  shm::Time step(shm::Time now);

 private:
  struct Checks {
    shm::Time next;
    shm::Time last;
  };

  void answer(shm::Nudge reason, shm::QueueId id, shm::Time now);
  void watch(shm::QueueId id, shm::Time now);
  /// Whether the queue needs another look.
  bool tidy(shm::Segment& queue, std::uint64_t& last_traffic) const;
  void relieve_pressure();
  shm::BufferCollector::IsLive buffer_oracle() const;
  void collect_buffers(bool is_short);

  shm::Board& board_;
  QueueStore& queues_;
  Undertaker& undertaker_;
  shm::BufferCollector::IsAlive is_alive_;
  shm::BufferCollector buffers_;
  bool has_buffers_ = false;
  /// Each with a sum of its counters at the last look.
  std::map<shm::QueueId, std::uint64_t> watched_;
  shm::Time tidy_at_ = shm::never;
  std::map<shm::QueueId, Checks> woken_;
  shm::Time relieve_at_ = shm::never;
  shm::Time relieved_at_{};
  bool grew_ = false;
};

}  // namespace warren::daemon
