#include "daemon/journal/frame_writer.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <random>

#include "shm/processor.hpp"

namespace warren::journal {

namespace {

/// Zeros are written ahead of small frames, since a sync that need not extend the file takes half
/// the time.
constexpr std::uint64_t zeroed_bytes = std::uint64_t{256} << 10;
constexpr std::uint64_t small_frame_bytes = zeroed_bytes / 8;

}  // namespace

FrameWriter::FrameWriter(const DataDirectory& directory, std::uint64_t instance)
    : directory_(directory),
      header_{magic, format_version, 0, 0, instance, 0, 0},
      file_(::open(directory.spare().c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) {
  if (!file_) {
    throw DiskError("create", path());
  }
  std::random_device random;
  header_.salt = std::uniform_int_distribution<std::uint64_t>(1)(random);
}

FrameWriter::~FrameWriter() {
  if (!installed_) {
    directory_.reset_spare();
  }
}

void FrameWriter::write(std::span<const char> bytes, std::uint64_t offset) const {
  if (!file_.write_at({bytes.data(), bytes.size()}, offset)) {
    throw DiskError("write", path());
  }
}

void FrameWriter::append(EntryWriter& entries) {
  const std::uint64_t bytes = sizeof(FrameHeader) + entries.size();
  const std::uint64_t next = shm::round_up(end_ + bytes, frame_alignment);
  std::uint64_t until = next;
  if (installed_ && next > zeroed_ && bytes < small_frame_bytes) {
    until = zeroed_ = shm::round_up(next + small_frame_bytes, zeroed_bytes);
  }
  const std::span<char> frame = entries.frame(until - end_ - bytes);
  FrameHeader header{header_.salt, 0, entries.size(), synced_};
  std::memcpy(frame.data(), &header, sizeof header);
  header.checksum = frame_sum({frame.data(), bytes}, header_.salt, end_);
  std::memcpy(frame.data(), &header, sizeof header);
  write(frame, end_);
  end_ = next;
  sealed_ = entries.empty();
  entries.clear();
}

void FrameWriter::sync() {
  if (synced_ != end_ && ::fdatasync(file_.fd()) != 0) {
    throw DiskError("sync", path());
  }
  synced_ = end_;
  // A file that somebody has deleted still takes writes and syncs.
  struct statx status{};
  if (::statx(file_.fd(), "", AT_EMPTY_PATH, STATX_NLINK, &status) == 0 && status.stx_nlink == 0) {
    throw DiskError("find", path(), ENOENT);
  }
}

void FrameWriter::install() {
  header_.synced = end_;
  header_.checksum = header_.sum();
  write(shm::object_bytes(header_), 0);
  if (::ftruncate(file_.fd(), static_cast<off_t>(end_)) != 0) {
    throw DiskError("resize", path());
  }
  synced_ = 0;
  sync();
  if (::access(directory_.journal().c_str(), F_OK) != 0) {
    directory_.sync_parents();
  }
  if (::rename(directory_.spare().c_str(), directory_.journal().c_str()) != 0) {
    throw DiskError("rename", path());
  }
  installed_ = true;
  sealed_ = true;
  directory_.sync();
}

void FrameWriter::seal() {
  if (!sealed_) {
    EntryWriter nothing;
    append(nothing);
    sync();
  }
}

}  // namespace warren::journal
