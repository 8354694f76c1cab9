#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <warren/error.hpp>

#include "shm/liveness.hpp"

namespace warren::journal {

/// A system call on the journal's disk failed.
class DiskError : public Error {
 public:
  /// Of the present `errno`.
  DiskError(std::string_view action, const std::string& path, int number = errno);

  int number() const noexcept { return number_; }

 private:
  int number_;
};

/// The directory on disk: `journal`, `lock`, and `spare`, which becomes the next journal. The spare
/// has some room set aside, so that a journal which has filled its disk can still be replaced.
class DataDirectory {
 public:
  /// An empty `path` means the default for the broker in `dir`. It touches nothing.
  DataDirectory(const std::filesystem::path& path, const std::string& dir);

  const std::string& path() const noexcept { return path_; }
  std::string journal() const { return path_ + "/journal"; }
  std::string spare() const { return path_ + "/spare"; }
  /// Whether the user named it, so that a mistake should show at once.
  bool is_named() const noexcept { return is_named_; }
  bool is_open() const noexcept { return lock_.has_value(); }
  bool is_in_memory() const;

  /// Makes it if need be, and locks it.
  void open();
  void close() noexcept { lock_.reset(); }
  /// Puts its names on disk.
  void sync() const;
  /// Puts the names that lead to it on disk, whichever daemon made them.
  void sync_parents() const;
  /// Gives the spare its room and no more, if the disk allows.
  void reset_spare() const noexcept;
  /// Gives the journal a second name that outlasts its replacement, and returns that.
  std::string keep_damaged() const;

 private:
  std::string path_;
  bool is_named_;
  std::optional<shm::LifeLock> lock_;
};

}  // namespace warren::journal
