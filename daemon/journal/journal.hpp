#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "daemon/journal/recorder.hpp"
#include "daemon/journal/replay.hpp"

namespace warren::journal {

/// Keeps the durable queues on disk, from a thread of its own that starts with the first of them.
/// It only reads the queues, so neither delivery nor the rest of the daemon waits for the disk.
/// Its methods are for one other thread at a time.
class Journal {
 public:
  /// Locks the directory, unless that is the default and does not exist yet.
  Journal(const BrokerOptions& options, shm::Board& board, const daemon::Log& log);
  Journal(Journal&&) = delete;
  ~Journal() { finish(); }

  const std::string& path() const noexcept { return data_.path(); }

  /// Replays the journal into a new broker; one that lives on in memory is the truth instead.
  /// Nothing is written before this has succeeded.
  void recover(const Requester& request);
  /// Comes before any client can see the change.
  void post(Change change);
  /// Makes a last sweep.
  void finish();

 private:
  void start_if_needed();
  void run();
  /// Returns when the next turn is due.
  shm::Time take_turn(bool is_last);
  /// Returns how much it added to the file.
  std::uint64_t sweep(bool requested);
  void start_next();
  void install_next();
  void compact(std::uint64_t written, shm::Time now);
  void refresh();
  void fail_with(const std::exception& error, shm::Time started);

  shm::Board& board_;
  const daemon::Log& log_;
  Contents::Damage damage_;
  DataDirectory data_;
  Roster roster_;
  bool recovered_ = false;
  std::atomic<bool> stopping_ = false;

  // These are the thread's.
  /// Null at the start and after a failure.
  std::unique_ptr<Recorder> current_;
  /// The compacted file, while it is being written.
  std::unique_ptr<Recorder> next_;
  int error_ = 0;
  /// When a failed disk is tried again, if somebody asks and if nobody does.
  shm::Time retry_soonest_{};
  shm::Time retry_latest_{};
  shm::Time compact_soonest_{};

  std::thread thread_;
};

}  // namespace warren::journal
