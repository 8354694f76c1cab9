#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "shm/file.hpp"

namespace boost::interprocess {
class mapped_region;  // NOLINT(readability-identifier-naming)
}

namespace warren::shm {

std::size_t page_bytes() noexcept;

/// Gives memory to these pages of a mapping. False where a touch would raise SIGBUS.
bool commit(const void* address, std::size_t bytes) noexcept;

/// Returns the memory of these whole pages to the system. False if they are locked.
bool decommit(void* address, std::size_t bytes) noexcept;

/// All of a file, mapped. It keeps no descriptor.
class Mapping {
 public:
  enum class Access : bool { read, write };

  Mapping() noexcept;
  Mapping(const File& file, Access access, const std::string& path);
  Mapping(const std::string& path, Access access);
  Mapping(Mapping&&) noexcept;
  Mapping& operator=(Mapping&&) noexcept;
  ~Mapping();

  std::byte* data() const noexcept { return bytes_.data(); }
  std::size_t size() const noexcept { return bytes_.size(); }

  /// Keeps the mapping out of forked children, where it is then never unmapped either.
  void withhold_from_children();

 private:
  std::unique_ptr<boost::interprocess::mapped_region> region_;
  std::span<std::byte> bytes_;
  pid_t only_in_ = 0;
};

/// A huge file that is mostly holes. Only the part that has been reached is accessible, so that
/// `mlockall` does not fill the holes, and an address once given out stays valid.
class SparseMapping {
 public:
  SparseMapping(std::string path, std::uint64_t reserved_bytes);
  SparseMapping(SparseMapping&&) = delete;
  ~SparseMapping();

  const std::string& path() const noexcept { return path_; }

  /// The address of `bytes` at `offset`. Safe from any thread.
  std::byte* at(std::uint64_t offset, std::uint64_t bytes) {
    if (offset + bytes > reach_.load(std::memory_order_acquire)) {
      extend(offset + bytes);
    }
    return base_.load(std::memory_order_acquire) + offset;
  }

  /// Makes the first `bytes` reachable without opening the file again.
  void reserve(std::uint64_t bytes);

 private:
  void extend(std::uint64_t end);
  void map(std::uint64_t needed, std::uint64_t wanted);
  void open_up(std::uint64_t end);

  std::atomic<std::byte*> base_{};
  std::atomic<std::uint64_t> reach_{};
  std::string path_;
  ino_t inode_ = 0;
  std::mutex mutex_;
  /// Each shows the file from its start, and is larger than the one before.
  std::vector<std::span<std::byte>> views_;
};

}  // namespace warren::shm
