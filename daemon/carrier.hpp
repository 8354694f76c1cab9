#pragma once

#include <map>
#include <memory>
#include <vector>

#include "client/death_history.hpp"
#include "client/outlet.hpp"
#include "daemon/queue_store.hpp"
#include "shm/automaton.hpp"
#include "shm/requeue.hpp"
#include "shm/survey.hpp"

namespace warren::daemon {

/// Publishes copies of one queue's dead records where its dead letters go.
class Carrier {
 public:
  Carrier(shm::Segment& queue, const Topology::Queue& declared, QueueStore& queues);
  Carrier(Carrier&&) = delete;

  /// Returns about how many bytes that took, and throws if it cannot be delivered now.
  std::size_t copy(const shm::Sighting& dead, std::string_view reason, const shm::Claim& claim);
  /// Ends the producers, since one that drops from the queue itself uses the daemon's slot.
  void rest();

 private:
  Bytes body_of(const shm::Sighting& dead);
  /// These fill `targets_`, and return the dead letter's envelope.
  Bytes address(const detail::DeathHistory& history);
  Bytes route(const detail::DeathHistory& history);
  const std::shared_ptr<shm::Segment>& segment(shm::QueueId id);
  /// Leaves out a queue that is deleted, or in which the dead letter would close a cycle.
  void add_target(shm::QueueId id, const detail::DeathHistory* history);
  void add_queue(const std::string& name, const detail::DeathHistory* history);

  shm::Segment& queue_;
  const Topology::Queue& declared_;
  DeadLetter destination_;
  QueueStore& queues_;
  shm::ExtentCopier extents_;
  shm::Automaton routes_;
  detail::EnvelopeWriter envelope_;
  std::vector<std::byte> body_;
  std::map<std::string, shm::QueueId> provided_;
  std::map<shm::QueueId, std::shared_ptr<shm::Segment>> segments_;
  std::map<shm::QueueId, detail::Outlet> outlets_;
  std::vector<detail::Outlet*> targets_;
};

}  // namespace warren::daemon
