#pragma once

// A message that has failed for good stays where it is, as a `dead` record, until the daemon has
// copied it to the dead letters. The reason is in a note: a small chunk whose word names the
// record.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shm/requeue.hpp"

namespace warren::shm {

/// The wait before the retry of a message that had `failures` before this one.
Duration back_off(const Segment& queue, unsigned failures) noexcept;
bool is_out_of_attempts(const Segment& queue, State state) noexcept;
bool takes_dead_letters(const Segment& queue, Cause cause) noexcept;

/// Makes a claimed record dead, and nudges the daemon. For one thread at a time on a slot. With no
/// memory for a note, the reason is left out.
void bury(Segment& queue, Slot& slot, const Claim& claim, Cause cause, std::string_view reason);

/// For the daemon: the blocks that may have dead records, each lane's oldest first.
std::vector<ChunkView> blocks_with_dead(Segment& queue);

/// For the daemon: the dead records of one block. They keep it from being vacated.
class DeadRecords {
 public:
  DeadRecords(Segment& queue, Slot& slot, const ChunkView& block);
  DeadRecords(DeadRecords&&) = delete;
  /// Those that are not finished stay for a later look.
  ~DeadRecords();

  const std::vector<Claim>& records() const noexcept { return records_; }
  std::string reason_of(const Claim& dead) const;
  /// Comes before a copy is committed. If the daemon dies, the next copy is then marked as a
  /// repeat.
  static void mark_copied(const Claim& dead, bool copied) noexcept;
  /// Ends the first `count`, whose copies are committed.
  void finish_first(std::size_t count);

 private:
  std::optional<ChunkView> note_of(const Claim& dead) const;

  Segment& queue_;
  Slot& slot_;
  ChunkView block_;
  std::vector<Claim> records_;
};

}  // namespace warren::shm
