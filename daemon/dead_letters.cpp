#include "daemon/dead_letters.hpp"

#include <deque>

#include "daemon/carrier.hpp"
#include "shm/dead_letter.hpp"

namespace warren::daemon {

namespace {

/// About how much is moved at a time, counting a little for each message.
constexpr std::size_t move_bytes = std::size_t{4} << 20;
constexpr std::size_t message_overhead_bytes = 2048;

/// The dead records of one lane, a block at a time.
struct Strand {
  std::deque<shm::ChunkView> blocks;
  /// Those of the first block.
  std::optional<shm::DeadRecords> dead;
  std::size_t copied = 0;

  bool has_next() const { return dead && copied < dead->records().size(); }
  const shm::Claim& next() const { return dead->records()[copied]; }
};

/// Moves dead records in the order in which they were published.
class Procession {
 public:
  Procession(shm::Segment& queue, const std::vector<shm::ChunkView>& seen,
             const Topology::Queue& declared, QueueStore& queues)
      : queue_(queue), slot_(queue), carrier_(queue, declared, queues) {
    // A search may miss one death and find the next. A second finds all that came before those.
    std::map<std::uint32_t, shm::ChunkId> last_seen;
    for (const shm::ChunkView& block : seen) {
      last_seen[block.word().lane()] = block.id;
    }
    for (const shm::ChunkView& block : shm::blocks_with_dead(queue)) {
      if (const auto last = last_seen.find(block.word().lane()); last != last_seen.end()) {
        strands_[last->first].blocks.push_back(block);
        if (last->second == block.id) {
          last_seen.erase(last);
        }
      }
    }
  }

  MoveOutcome move() {
    std::size_t bytes = 0;
    while (Strand* strand = oldest()) {
      if ((outcome_.unfinished = bytes >= move_bytes)) {
        break;
      }
      try {
        const shm::Claim& claim = strand->next();
        bytes += message_overhead_bytes +
                 carrier_.copy({queue_, strand->blocks.front(), *claim.record, claim.state},
                               strand->dead->reason_of(claim), claim);
        ++strand->copied;
      } catch (const Error& error) {
        outcome_.obstacle = error.what();
        break;
      }
    }
    for (auto& [lane, strand] : strands_) {
      leave_block(strand);
    }
    return outcome_;
  }

 private:
  Strand* oldest() {
    Strand* oldest = nullptr;
    for (auto& [lane, strand] : strands_) {
      while (!strand.has_next() && !strand.blocks.empty()) {
        if (strand.dead) {
          leave_block(strand);
        } else {
          strand.dead.emplace(queue_, *slot_, strand.blocks.front());
        }
      }
      if (strand.has_next() && (oldest == nullptr || strand.next().record->load_shape().is_before(
                                                         oldest->next().record->load_shape()))) {
        oldest = &strand;
      }
    }
    return oldest;
  }

  void leave_block(Strand& strand) {
    if (strand.dead) {
      carrier_.rest();
      strand.dead->finish_first(strand.copied);
      outcome_.moved += std::exchange(strand.copied, 0);
      strand.dead.reset();
      strand.blocks.pop_front();
    }
  }

  shm::Segment& queue_;
  shm::SlotLease slot_;
  Carrier carrier_;
  std::map<std::uint32_t, Strand> strands_;
  MoveOutcome outcome_;
};

}  // namespace

MoveOutcome move_dead_letters(shm::Segment& queue, const Topology::Queue& declared,
                              QueueStore& queues) {
  const std::vector<shm::ChunkView> seen = shm::blocks_with_dead(queue);
  return seen.empty() ? MoveOutcome() : Procession(queue, seen, declared, queues).move();
}

}  // namespace warren::daemon
