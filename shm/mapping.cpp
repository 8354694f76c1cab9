#include "shm/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <boost/interprocess/mapped_region.hpp>

#include "shm/fail.hpp"
#include "shm/processor.hpp"

namespace warren::shm {

namespace ipc = boost::interprocess;

namespace {

struct Mappable {
  int fd;
  ipc::mapping_handle_t get_mapping_handle() const { return {fd, false}; }
};

}  // namespace

std::size_t page_bytes() noexcept { return ipc::mapped_region::get_page_size(); }

bool commit(const void* address, std::size_t bytes) noexcept {
  const std::size_t slack = reinterpret_cast<std::uintptr_t>(address) % page_bytes();
  auto* page = const_cast<char*>(static_cast<const char*>(address)) - slack;
  return TEMP_FAILURE_RETRY(::madvise(page, bytes + slack, MADV_POPULATE_WRITE)) == 0;
}

bool decommit(void* address, std::size_t bytes) noexcept {
  return ::madvise(address, bytes, MADV_REMOVE) == 0;
}

Mapping::Mapping() noexcept = default;

Mapping::Mapping(const File& file, Access access, const std::string& path) {
  if (file.size() < sizeof(Stamp)) {
    fail(Errc::corrupt, "{:?} is not a warren file, or was truncated", path);
  }
  try {
    region_ = std::make_unique<ipc::mapped_region>(
        Mappable{file.fd()}, access == Access::write ? ipc::read_write : ipc::read_only);
  } catch (const ipc::interprocess_exception& error) {
    errno = error.get_native_error();
    fail_errno("cannot map {:?}", path);
  }
  bytes_ = {static_cast<std::byte*>(region_->get_address()), region_->get_size()};
}

Mapping::Mapping(const std::string& path, Access access)
    : Mapping(File::open(path, access == Access::write ? O_RDWR : O_RDONLY), access, path) {}

Mapping::Mapping(Mapping&& other) noexcept { *this = std::move(other); }

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(region_, other.region_);
  std::swap(bytes_, other.bytes_);
  std::swap(only_in_, other.only_in_);
  return *this;
}

Mapping::~Mapping() {
  if (only_in_ != 0 && only_in_ != ::getpid()) {
    // The child may have something else at this address by now.
    std::construct_at(region_.get());
  }
}

void Mapping::withhold_from_children() {
  if (::madvise(data(), size(), MADV_DONTFORK) != 0) {
    fail_errno("cannot keep a mapping out of child processes");
  }
  only_in_ = ::getpid();
}

SparseMapping::SparseMapping(std::string path, std::uint64_t reserved_bytes)
    : path_(std::move(path)) {
  map(sizeof(Stamp), reserved_bytes);
  base_ = views_.back().data();
}

SparseMapping::~SparseMapping() {
  for (const auto view : views_) {
    ::munmap(view.data(), view.size());
  }
}

void SparseMapping::reserve(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes > views_.back().size()) {
    map(bytes, bytes);
    open_up(reach_);
  }
}

void SparseMapping::extend(std::uint64_t end) {
  const std::lock_guard lock(mutex_);
  if (end > views_.back().size()) {
    map(end, 4 * end);
  }
  open_up(std::max<std::uint64_t>(end, reach_));
}

void SparseMapping::open_up(std::uint64_t end) {
  const auto view = views_.back();
  end = round_up(end, page_bytes());
  if (::mprotect(view.data(), end, PROT_READ | PROT_WRITE) != 0) {
    fail_errno("cannot map {} of {:?}", size_text(end), path_);
  }
  // In this order, a thread that sees the new reach also sees a base that covers it.
  base_.store(view.data(), std::memory_order_release);
  reach_.store(end, std::memory_order_release);
}

void SparseMapping::map(std::uint64_t needed, std::uint64_t wanted) {
  const File file = File::open(path_, O_RDWR);
  const ino_t inode = file.status().st_ino;
  if (!views_.empty() && inode != inode_) {
    fail(Errc::no_broker, "{:?} now belongs to another broker; connect again", path_);
  }
  inode_ = inode;
  const std::uint64_t bytes = std::min(round_up(wanted, page_bytes()), file.size());
  if (bytes < needed) {
    fail(Errc::corrupt, "{:?} points beyond its own end; a client overwrote it", path_);
  }
  views_.reserve(views_.size() + 1);
  // Boost.Interprocess cannot map PROT_NONE, which keeps mlockall(MCL_FUTURE) from committing it.
  void* address = ::mmap(nullptr, bytes, PROT_NONE, MAP_SHARED | MAP_NORESERVE, file.fd(), 0);
  if (address == MAP_FAILED) {
    fail_errno("cannot map {} of {:?}", size_text(bytes), path_);
  }
  ::munlock(address, bytes);
  // Writing a core dump would fill the holes too.
  ::madvise(address, bytes, MADV_DONTDUMP);
  views_.emplace_back(static_cast<std::byte*>(address), bytes);
}

}  // namespace warren::shm
