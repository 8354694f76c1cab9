#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "shm/file.hpp"
#include "shm/limits.hpp"

namespace warren::shm {

/// The broker's directory: the names in it, and the trust boundary that it is.
class Directory {
 public:
  /// An empty path means the default.
  explicit Directory(const std::filesystem::path& path);

  const std::string& path() const noexcept { return path_; }
  std::string lock() const { return path_ + "/lock"; }
  std::string socket() const { return path_ + "/control"; }
  std::string nudge() const { return path_ + "/nudge"; }
  std::string broker() const { return path_ + "/broker"; }
  std::string board() const { return path_ + "/board"; }
  std::string routes() const { return path_ + "/routes"; }
  std::string topology() const { return path_ + "/topology"; }
  std::string queues() const { return path_ + "/queues"; }
  std::string clients() const { return path_ + "/clients"; }
  std::string bells() const { return path_ + "/bells"; }
  std::string loans() const { return path_ + "/loans"; }
  std::string bridges() const { return path_ + "/bridges"; }
  std::string loan(std::uint64_t id) const { return loans() + '/' + std::to_string(id); }
  std::string queue(QueueId id) const { return queues() + '/' + std::to_string(raw(id)); }
  std::string client(ClientId id) const { return clients() + '/' + std::to_string(raw(id)); }

  /// The numbers that name the files in one of the folders above, in order.
  static std::vector<std::uint64_t> numbers_in(const std::string& folder);

  /// False if the directory is missing; `Errc::denied` if its owner or mode makes it unsafe.
  bool verify() const;

  /// Gives `path` the directory's owner and group. The group gets the owner's `mode`, less what
  /// is not in `group_mask`, if the directory admits it.
  void share(const std::string& path, mode_t mode, mode_t group_mask = 07) const;

 private:
  std::string path_;
};

/// A file that nobody sees until it is complete.
class NewFile {
 public:
  enum class Writers : bool { daemon, everyone };

  NewFile(const Directory& directory, std::string path, Writers writers);
  NewFile(NewFile&&) = delete;
  ~NewFile();

  const File& file() const noexcept { return file_; }
  const std::string& draft_path() const noexcept { return draft_path_; }
  void write(std::string_view bytes) const;
  void close() noexcept { file_ = {}; }
  /// Renames the file into place.
  File publish();

 private:
  std::string path_;
  std::string draft_path_;
  File file_;
};

/// Writes all of `bytes` at `offset`.
void write_at(const File& file, std::string_view bytes, std::uint64_t offset,
              const std::string& path);

template <class T>
std::string_view object_bytes(const T& object) noexcept {
  return {reinterpret_cast<const char*>(&object), sizeof(T)};
}

}  // namespace warren::shm
