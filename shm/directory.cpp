#include "shm/directory.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <warren/options.hpp>

#include "shm/fail.hpp"

namespace warren {

std::filesystem::path default_dir() {
  if (const char* dir = secure_getenv("WARREN_DIR"); dir != nullptr && *dir != '\0') {
    return dir;
  }
  // Only root can make a name in /run, so whoever owns this one was meant to.
  const char* const service = "/run/warren";
  if (::faccessat(AT_FDCWD, service, R_OK | X_OK, AT_EACCESS) == 0) {
    return service;
  }
  return "/dev/shm/warren-" + std::to_string(geteuid());
}

namespace shm {

namespace {
// What a socket's address leaves after "/control" and a NUL.
constexpr std::size_t max_path_bytes = 99;
}  // namespace

Directory::Directory(const std::filesystem::path& path)
    : path_(std::filesystem::absolute(path.empty() ? default_dir() : path)) {
  // A trailing slash would make lstat follow a link.
  while (path_.size() > 1 && (path_.ends_with('/') || path_.ends_with("/."))) {
    path_.pop_back();
  }
  if (path_.size() > max_path_bytes) {
    fail(Errc::invalid_argument,
         "the broker's directory {:?} is {} bytes long; choose one of at most {}", path_,
         path_.size(), max_path_bytes);
  }
}

std::vector<std::uint64_t> Directory::numbers_in(const std::string& folder) {
  std::vector<std::uint64_t> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::uint64_t number = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), number).ptr ==
        name.data() + name.size()) {
      numbers.push_back(number);
    }
  }
  if (error) {
    errno = error.value();
    fail_errno("cannot list {:?}", folder);
  }
  std::ranges::sort(numbers);
  return numbers;
}

bool Directory::verify() const {
  struct stat status{};
  if (::lstat(path_.c_str(), &status) != 0) {
    if (errno == ENOENT) {
      return false;
    }
    fail_errno("cannot reach the broker's directory {:?}", path_);
  }
  if (!S_ISDIR(status.st_mode)) {
    fail(Errc::denied, "{:?} is {}; remove it, or name the directory itself with WARREN_DIR", path_,
         S_ISLNK(status.st_mode) ? "a symbolic link" : "not a directory");
  }
  // Anybody can make a name in /dev/shm first, so this user's default must be this user's own.
  const bool is_default = path_ == "/dev/shm/warren-" + std::to_string(geteuid());
  if (is_default && status.st_uid != geteuid()) {
    fail(Errc::denied,
         "the broker's directory {:?} has user {} as its owner; remove it, or choose another with "
         "WARREN_DIR",
         path_, status.st_uid);
  }
  if ((status.st_mode & S_IWOTH) != 0) {
    fail(Errc::denied,
         "the broker's directory {:?} has mode {:04o}, which lets anyone write to it; `chmod 700` "
         "it, or choose another with WARREN_DIR",
         path_, status.st_mode & 07777);
  }
  if (::faccessat(AT_FDCWD, path_.c_str(), R_OK | X_OK, AT_EACCESS) != 0) {
    fail_errno("the broker's directory {:?} has user {} as its owner", path_, status.st_uid);
  }
  return true;
}

void Directory::share(const std::string& path, mode_t mode, mode_t group_mask) const {
  struct stat directory{};
  if (::stat(path_.c_str(), &directory) != 0) {
    fail_errno("cannot reach the broker's directory {:?}", path_);
  }
  const bool admits_group = (directory.st_mode & S_IXGRP) != 0;
  const bool root = geteuid() == 0;
  if (root || admits_group) {
    // This fails where a user namespace has no name for the owner; the mode still decides.
    [[maybe_unused]] const int changed =
        ::lchown(path.c_str(), root ? directory.st_uid : static_cast<uid_t>(-1), directory.st_gid);
  }
  if (::chmod(path.c_str(), mode | (admits_group ? (mode >> 6 & group_mask) << 3 : 0)) != 0) {
    fail_errno("cannot set the mode of {:?}", path);
  }
}

NewFile::NewFile(const Directory& directory, std::string path, Writers writers)
    : path_(std::move(path)), draft_path_(path_ + ".new") {
  ::unlink(draft_path_.c_str());
  file_ = File::open(draft_path_, O_RDWR | O_CREAT | O_EXCL);
  directory.share(draft_path_, 0600, writers == Writers::everyone ? 06 : 04);
}

NewFile::~NewFile() {
  if (!draft_path_.empty()) {
    ::unlink(draft_path_.c_str());
  }
}

void NewFile::write(std::string_view bytes) const { write_at(file_, bytes, 0, path_); }

File NewFile::publish() {
  if (::rename(draft_path_.c_str(), path_.c_str()) != 0) {
    fail_errno("cannot create {:?}", path_);
  }
  draft_path_.clear();
  return std::move(file_);
}

void write_at(const File& file, std::string_view bytes, std::uint64_t offset,
              const std::string& path) {
  if (!file.write_at(bytes, offset)) {
    fail_errno("cannot write {:?}", path);
  }
}

}  // namespace shm
}  // namespace warren
