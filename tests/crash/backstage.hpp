#pragma once

#include "crash/stage.hpp"
#include "shm/reader.hpp"

namespace warren::test {

/// What the API does not show of a stage's first queue.
class Backstage {
 public:
  explicit Backstage(const Stage& stage)
      : board_(shm::Directory(stage.dir()), shm::Seat::first_client),
        queue_(
            board_,
            shm::QueueId(shm::Directory::numbers_in(shm::Directory(stage.dir()).queues()).at(0))) {}

  /// The counters would not do: a stopped consumer may not have counted its last claim.
  bool has_unclaimed_message() { return shm::Reader(queue_, {}).has_message(); }

  /// Whether some reader claims with plain stores, or has yet to find that it no longer may.
  bool has_sole_reader() const { return sole_word() != 0; }

  /// Leaves that reader as if it had stopped just after naming the next record of its lane.
  void announce_next_claim() const {
    queue_.slot(sole_word() >> 1).taking.fetch_add(shm::max_lanes, shm::release);
  }

 private:
  std::uint64_t sole_word() const { return queue_.header().sole_reader.load(shm::acquire); }

  shm::Board board_;
  shm::Segment queue_;
};

}  // namespace warren::test
