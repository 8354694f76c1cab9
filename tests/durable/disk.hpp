#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "durable/gate.hpp"
#include "shm/file.hpp"

namespace warren::test {

/// What a disk holds: from each relative path to a file's bytes, or to nothing for a directory.
using Image = std::map<std::string, std::optional<std::string>>;

/// A directory that stands for a disk. Its files are the page cache; this hears of each call from
/// the gate, and keeps what has been synced. A file's bytes and its name are synced separately.
class Disk {
 public:
  using Filter = std::function<bool(const DiskCall&)>;

  static bool any_call(const DiskCall&) { return true; }
  static Filter calls(DiskCall::Kind kind, std::string_view name = {});

  /// Replaces whatever is at `root` with `image`, all of it synced.
  Disk(std::filesystem::path root, const Image& image);
  Disk(Disk&&) = delete;
  ~Disk();

  /// What is left if the power goes now and takes all that is not synced.
  Image synced() const;
  /// The same, if each such write and name is kept, lost or torn by chance.
  Image torn(std::minstd_rand& dice) const;

  /// Has these calls fail. As in Linux, a failed sync drops its writes and a second one succeeds.
  void fail(Filter filter, int error, std::size_t times = SIZE_MAX);
  void mend() { fail({}, 0, 0); }
  std::size_t failures() const;
  /// Has these syncs succeed and do nothing.
  void ignore(Filter filter);

  /// Has each of these calls wait for `step`.
  void hold(Filter filter);
  void release() { hold({}); }
  /// The call that is waiting.
  std::optional<DiskCall> held() const;
  void step();

 private:
  struct Range {
    std::uint64_t offset;
    std::uint64_t bytes;
  };
  struct File {
    /// Open, so that it can be read after its name has gone.
    shm::File cached;
    std::string synced;
    std::vector<Range> unsynced;
  };
  struct Name {
    std::uint64_t inode;
    bool is_directory;
  };
  using Listing = std::map<std::string, Name>;

  static Listing list(const std::filesystem::path& directory);
  static std::string tear(const File& file, std::minstd_rand& dice);
  void serve();
  int answer(const DiskCall& call);
  File& file(std::uint64_t inode, const char* path);
  void collect(const std::filesystem::path& directory, std::uint64_t inode, std::minstd_rand* dice,
               Image& image) const;

  std::filesystem::path root_;
  shm::File listener_;
  mutable std::mutex mutex_;
  std::condition_variable stepped_;
  std::map<std::uint64_t, File> files_;
  std::map<std::uint64_t, Listing> directories_;
  Filter fails_;
  int error_ = 0;
  std::size_t failures_left_ = 0;
  std::size_t failures_ = 0;
  Filter ignores_;
  Filter holds_;
  std::optional<DiskCall> held_;
  std::thread thread_;
};

}  // namespace warren::test
