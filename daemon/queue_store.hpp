#pragma once

#include <functional>

#include "daemon/agenda.hpp"
#include "daemon/log.hpp"
#include "daemon/topology.hpp"
#include "shm/segment.hpp"

namespace warren::daemon {

/// The queues' files. The daemon maps one only while it works on it.
class QueueStore {
 public:
  using Work = std::function<void(shm::Segment&)>;

  QueueStore(shm::Board& board, Topology& topology, const Log& log, Work before_removal) noexcept
      : board_(board), topology_(topology), log_(log), before_removal_(std::move(before_removal)) {}

  /// Finds or makes a queue for `client`, and takes up the options that nobody had set.
  detail::Response declare(const detail::Request& request, shm::ClientId client);
  /// Finds or makes a queue for the dead letters of one with `source` for its options. Unless its
  /// declarations say otherwise, it is as durable and takes messages as large.
  shm::QueueId provide(const std::string& name, const QueueOptions& source);
  /// Deleting what is not there is no error. Returns how many messages were ready.
  std::uint64_t remove(shm::QueueId id, const RemoveOptions& conditions = {});
  /// Removes a queue that a client has closed, or that is auto-delete and has lost its consumers.
  /// One with `expires` is watched from now on.
  void remove_if_ended(shm::QueueId id);
  /// Removes the queues that have been unused for their `expires`, and returns when the next may
  /// be.
  shm::Time remove_unused(shm::Time now);

  /// Calls `work` with the queue, if it exists. Damage to the queue ends that, with a line in the
  /// log; other failures are thrown.
  void visit(shm::QueueId id, const Work& work);
  /// A copy, which removals leave alone.
  std::vector<shm::QueueId> ids() const;

  /// Corrects the broker's count of memory, and returns it.
  std::uint64_t recount_memory() const;

 private:
  shm::QueueId create(const std::string& name, const QueueOptions& options, shm::ClientId client);
  void reconfigure(shm::QueueId id, const QueueOptions& wanted, shm::ClientId client);
  /// Starts the time of a queue with `expires` again.
  void renew(shm::QueueId id);
  void check_durable_limit(const std::string& name) const;
  void preallocate(shm::QueueId id, const std::string& name, const QueueOptions& options) const;
  std::uint64_t memory_of(shm::QueueId id) const;

  shm::Board& board_;
  Topology& topology_;
  const Log& log_;
  Work before_removal_;
  std::set<shm::QueueId> damaged_;
  /// The queues with `expires`, but for those that had consumers at the last look.
  Agenda unused_;
  /// No queue is unused before this, since no client could declare it.
  shm::Time serving_since_ = shm::never;
};

}  // namespace warren::daemon
