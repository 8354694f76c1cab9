#pragma once

#include <functional>
#include <map>

#include "daemon/journal/follower.hpp"
#include "daemon/journal/frame_writer.hpp"
#include "daemon/journal/roster.hpp"

namespace warren::journal {

/// Keeps one journal file up to date with the queues. A new one starts from what is in memory, so
/// it is also how the journal is compacted, adopted and mended. If anything throws, it is spent.
class Recorder {
 public:
  /// `refresh` refreshes the roster, and has each recorder `note` the changes.
  Recorder(const DataDirectory& directory, std::uint64_t instance, Roster& roster,
           std::function<void()> refresh);

  FrameWriter& file() noexcept { return file_; }
  /// About how large a new file would be.
  std::uint64_t live_bytes() const;

  void note(const Change& change);
  /// Writes all that has happened, in such a way that the file never has a message's ack without
  /// what its consumer published before acking. It does not sync.
  void sweep(Follower::Effort effort);
  /// For a file that is not installed: writes about `bytes` more of the backlog. True if that is
  /// all.
  bool catch_up(std::uint64_t bytes);

 private:
  /// Returns the queues in which it missed messages.
  std::set<shm::QueueId> copy(const Follower::Pass& pass, bool& stopped);
  template <class Work>
  void for_each_follower(const Work& work);

  Roster& roster_;
  std::function<void()> refresh_;
  FrameWriter file_;
  std::map<shm::QueueId, Follower> followers_;
  std::uint64_t live_bytes_ = 0;
  EntryWriter entries_;
  /// Acks and removals, which go last.
  EntryWriter endings_;
};

}  // namespace warren::journal
