#include "durable/disk.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <fstream>
#include <system_error>

#include "api/messages.hpp"

namespace warren::test {
namespace {

std::uint64_t inode_of(const std::filesystem::path& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return status.st_ino;
}

/// Copies as much of the range as both sides have.
void copy_range(const shm::File& from, std::uint64_t offset, std::uint64_t bytes, std::string& to) {
  if (offset < to.size() &&
      ::pread(from.fd(), &to[offset], std::min<std::uint64_t>(bytes, to.size() - offset),
              static_cast<off_t>(offset)) < 0) {
    throw std::system_error(errno, std::generic_category(), "pread");
  }
}

}  // namespace

Disk::Filter Disk::calls(DiskCall::Kind kind, std::string_view name) {
  return [=](const DiskCall& call) {
    return call.kind == kind && (name.empty() || call.name() == name);
  };
}

Disk::Disk(std::filesystem::path root, const Image& image)
    : root_(std::move(root)), listener_(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) {
  std::filesystem::remove_all(root_);
  ::mkdir(root_.c_str(), 0700);
  for (const auto& [name, bytes] : image) {
    const std::filesystem::path path = root_ / name;
    if (bytes) {
      std::ofstream(path) << *bytes;
      file(inode_of(path), path.c_str()).synced = *bytes;
    } else {
      ::mkdir(path.c_str(), 0700);
    }
    directories_[inode_of(path.parent_path())][path.filename()] = {inode_of(path), !bytes};
  }

  sockaddr_un address{AF_UNIX, {}};
  (root_.string() + gate_suffix).copy(address.sun_path, sizeof address.sun_path - 1);
  ::unlink(address.sun_path);
  if (::bind(listener_.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(listener_.fd(), 8) != 0) {
    throw std::system_error(errno, std::generic_category(), address.sun_path);
  }
  thread_ = std::thread([this] { serve(); });
}

Disk::~Disk() {
  release();
  ::shutdown(listener_.fd(), SHUT_RDWR);
  thread_.join();
}

void Disk::serve() {
  while (const shm::File daemon{::accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    if (DiskCall call; ::recv(daemon.fd(), &call, sizeof call, 0) == sizeof call) {
      const int error = answer(call);
      ::send(daemon.fd(), &error, sizeof error, MSG_NOSIGNAL);
    }
  }
}

Disk::File& Disk::file(std::uint64_t inode, const char* path) {
  File& file = files_[inode];
  if (!file.cached) {
    file.cached = shm::File::open(path, O_RDONLY);
  }
  return file;
}

int Disk::answer(const DiskCall& call) {
  std::unique_lock lock(mutex_);
  if (holds_ && holds_(call)) {
    held_ = call;
    stepped_.wait(lock, [this] { return !held_; });
  }
  const bool fails = failures_left_ != 0 && fails_(call);
  failures_left_ -= fails ? 1 : 0;
  failures_ += fails ? 1 : 0;
  const bool works = !fails && !(ignores_ && ignores_(call));
  if (call.kind == DiskCall::Kind::write && works) {
    file(call.inode, call.path.data()).unsynced.push_back({call.offset, call.bytes});
  } else if (call.kind == DiskCall::Kind::sync_directory && works) {
    directories_[call.inode] = list(call.path.data());
  } else if (call.kind == DiskCall::Kind::sync) {
    File& target = file(call.inode, call.path.data());
    const std::vector<Range> ranges = std::exchange(target.unsynced, {});
    if (works) {
      target.synced.resize(target.cached.size());
      for (const Range& range : ranges) {
        copy_range(target.cached, range.offset, range.bytes, target.synced);
      }
    }
  }
  return fails ? error_ : 0;
}

Disk::Listing Disk::list(const std::filesystem::path& directory) {
  Listing listing;
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(directory, gone)) {
    listing[entry.path().filename()] = {inode_of(entry.path()), entry.is_directory()};
  }
  return listing;
}

std::string Disk::tear(const File& file, std::minstd_rand& dice) {
  std::string bytes = file.synced;
  const std::uint64_t cached = file.cached.size();
  const std::uint64_t least = std::min<std::uint64_t>(bytes.size(), cached);
  const std::array<std::uint64_t, 4> sizes{bytes.size(), cached, cached,
                                           least + dice() % (cached - least + 1)};
  bytes.resize(sizes.at(dice() % sizes.size()));
  for (const Range& range : file.unsynced) {
    // A write that ends in zeros has all that matters at its start.
    const std::uint64_t cut =
        dice() % (dice() % 2 == 0 ? range.bytes : std::min(range.bytes, 256UL));
    switch (dice() % 6) {
      case 0:
        break;
      case 1:
        copy_range(file.cached, range.offset, cut, bytes);
        break;
      case 2:
        copy_range(file.cached, range.offset + cut, range.bytes - cut, bytes);
        break;
      case 3:
        copy_range(file.cached, range.offset, range.bytes, bytes);
        if (const std::uint64_t at = range.offset + cut; at < bytes.size()) {
          const std::uint64_t size = std::min({range.bytes - cut, bytes.size() - at, 512UL});
          bytes.replace(at, size, noise(size, dice()));
        }
        break;
      default:
        copy_range(file.cached, range.offset, range.bytes, bytes);
    }
  }
  return bytes;
}

void Disk::collect(const std::filesystem::path& directory, std::uint64_t inode,
                   std::minstd_rand* dice, Image& image) const {
  Listing listing;
  if (dice != nullptr && (*dice)() % 2 == 0) {
    listing = list(root_ / directory);
  } else if (directories_.contains(inode)) {
    listing = directories_.at(inode);
  }
  for (const auto& [name, entry] : listing) {
    std::optional<std::string>& bytes = image[directory / name];
    if (entry.is_directory) {
      collect(directory / name, entry.inode, dice, image);
    } else if (const auto known = files_.find(entry.inode); known == files_.end()) {
      bytes = "";
    } else {
      bytes = dice != nullptr ? tear(known->second, *dice) : known->second.synced;
    }
  }
}

Image Disk::synced() const {
  const std::lock_guard lock(mutex_);
  Image image;
  collect({}, inode_of(root_), nullptr, image);
  return image;
}

Image Disk::torn(std::minstd_rand& dice) const {
  const std::lock_guard lock(mutex_);
  Image image;
  collect({}, inode_of(root_), &dice, image);
  return image;
}

void Disk::fail(Filter filter, int error, std::size_t times) {
  const std::lock_guard lock(mutex_);
  fails_ = std::move(filter);
  error_ = error;
  failures_left_ = times;
}

std::size_t Disk::failures() const {
  const std::lock_guard lock(mutex_);
  return failures_;
}

void Disk::ignore(Filter filter) {
  const std::lock_guard lock(mutex_);
  ignores_ = std::move(filter);
}

void Disk::hold(Filter filter) {
  const std::lock_guard lock(mutex_);
  holds_ = std::move(filter);
  held_.reset();
  stepped_.notify_one();
}

std::optional<DiskCall> Disk::held() const {
  const std::lock_guard lock(mutex_);
  return held_;
}

void Disk::step() {
  const std::lock_guard lock(mutex_);
  held_.reset();
  stepped_.notify_one();
}

}  // namespace warren::test
