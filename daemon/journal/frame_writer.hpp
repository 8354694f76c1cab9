#pragma once

#include <cstdint>

#include "daemon/journal/data_directory.hpp"
#include "daemon/journal/entries.hpp"

namespace warren::journal {

/// Writes one journal file, which starts as the spare. After a `DiskError` it may not be used
/// again: the kernel reports a failed write only once, so a second sync would succeed falsely.
class FrameWriter {
 public:
  FrameWriter(const DataDirectory& directory, std::uint64_t instance);
  FrameWriter(FrameWriter&&) = delete;
  ~FrameWriter();

  std::uint64_t size() const noexcept { return end_; }
  bool is_installed() const noexcept { return installed_; }

  /// Writes the entries as one frame, and clears them.
  void append(EntryWriter& entries);
  void sync();
  /// Syncs the file and makes it the journal.
  void install();
  /// Writes down that the last frame is on disk, so that damage to it cannot pass for a torn tail.
  void seal();

 private:
  void write(std::span<const char> bytes, std::uint64_t offset) const;
  std::string path() const { return installed_ ? directory_.journal() : directory_.spare(); }

  const DataDirectory& directory_;
  FileHeader header_;
  shm::File file_;
  std::uint64_t end_ = sizeof(FileHeader);
  std::uint64_t synced_ = 0;
  std::uint64_t zeroed_ = 0;
  bool installed_ = false;
  bool sealed_ = true;
};

}  // namespace warren::journal
