#include "daemon/journal/data_directory.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <pwd.h>
#include <sys/vfs.h>

#include <system_error>

#include "daemon/home.hpp"

namespace warren::journal {

namespace fs = std::filesystem;

namespace {

constexpr off_t spare_bytes = off_t{1} << 20;

std::string environment(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

fs::path state_home() {
  if (fs::path state = environment("XDG_STATE_HOME"); state.is_absolute()) {
    return state;
  }
  std::string home = environment("HOME");
  std::array<char, 16384> buffer{};
  passwd entry{};
  passwd* found = nullptr;
  if (home.empty() &&
      ::getpwuid_r(::geteuid(), &entry, buffer.data(), buffer.size(), &found) == 0 &&
      found != nullptr) {
    home = entry.pw_dir;
  }
  return fs::path("/") / home / ".local/state";
}

/// One name for each path: "/dev/shm/warren-0" gives "dev+shm+warren-0".
std::string name_for(const std::string& dir) {
  std::string name;
  for (const char c : fs::weakly_canonical(dir).relative_path().string()) {
    name += c == '/' ? "+" : c == '+' ? "%+" : c == '%' ? "%%" : std::string(1, c);
  }
  return name;
}

void sync_directory(const std::string& path) {
  const shm::File directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory || ::fsync(directory.fd()) != 0) {
    throw DiskError("sync", path);
  }
}

void make_directories(const fs::path& path) {
  if (std::error_code unknown; fs::exists(path, unknown) || !path.has_relative_path()) {
    return;
  }
  make_directories(path.parent_path());
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    throw DiskError("create", path);
  }
}

}  // namespace

DiskError::DiskError(std::string_view action, const std::string& path, int number)
    : Error(Errc::storage,
            text("cannot {} {:?}: {}; mend or free that disk, or choose another place for the "
                 "journal with --data",
                 action, path, std::generic_category().message(number))),
      number_(number) {}

DataDirectory::DataDirectory(const fs::path& path, const std::string& dir)
    : path_(path.empty() ? environment("WARREN_DATA") : path.string()), is_named_(!path_.empty()) {
  path_ = is_named_ ? fs::absolute(path_) : state_home() / "warren" / name_for(dir);
}

bool DataDirectory::is_in_memory() const {
  struct statfs file_system{};
  return ::statfs(path_.c_str(), &file_system) == 0 && file_system.f_type == TMPFS_MAGIC;
}

void DataDirectory::open() {
  make_directories(path_);
  const shm::File directory(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory) {
    throw DiskError("open", path_);
  }
  if ((directory.status().st_mode & S_IWOTH) != 0) {
    fail(Errc::denied,
         "anyone may write to the journal's directory {:?}; `chmod 700` it, or choose another with "
         "--data",
         path_);
  }
  // One that has other files is not warren's alone, and the journal's own mode protects it.
  if (fs::is_empty(path_)) {
    ::fchmod(directory.fd(), 0700);
  }
  const std::string lock = path_ + "/lock";
  if (!shm::File(::open(lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600))) {
    throw DiskError("create", lock);
  }
  lock_ = daemon::lock_for_daemon(lock);
  if (!lock_) {
    fail(
        Errc::conflict,
        "another daemon keeps its journal in {:?}; stop it first, or choose another directory with "
        "--data",
        path_);
  }
}

void DataDirectory::sync() const { sync_directory(path_); }

void DataDirectory::sync_parents() const {
  const auto device_of = [](const fs::path& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? status.st_dev : 0;
  };
  const dev_t device = device_of(path_);
  for (fs::path path = fs::weakly_canonical(path_); path.has_relative_path();) {
    path = path.parent_path();
    // Where the daemon may not write, it has made nothing.
    if (device_of(path) != device || ::eaccess(path.c_str(), R_OK | W_OK) != 0) {
      break;
    }
    sync_directory(path);
  }
}

void DataDirectory::reset_spare() const noexcept {
  const shm::File file(::open(spare().c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (file && ::ftruncate(file.fd(), spare_bytes) == 0) {
    ::posix_fallocate(file.fd(), 0, spare_bytes);
  }
}

std::string DataDirectory::keep_damaged() const {
  for (unsigned number = 1;; ++number) {
    std::string kept = text("{}.damaged-{}", journal(), number);
    if (::link(journal().c_str(), kept.c_str()) == 0) {
      sync();
      return kept;
    }
    if (errno != EEXIST) {
      throw DiskError("create", kept);
    }
  }
}

}  // namespace warren::journal
