#include "daemon/home.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <charconv>

#include "client/attempt.hpp"
#include "client/deadline.hpp"
#include "shm/sleepers.hpp"

namespace warren::daemon {

namespace fs = std::filesystem;

namespace {

using namespace std::chrono_literals;

gid_t find_group(const std::string& name) {
  gid_t number = 0;
  if (const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
      error == std::errc() && end == name.data() + name.size()) {
    return number;
  }
  std::vector<char> buffer(std::size_t{1} << 20);
  group entry{};
  group* found = nullptr;
  if (::getgrnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found) != 0 ||
      found == nullptr) {
    fail(Errc::invalid_argument, "there is no group {:?}; create it, or give a group's number",
         name);
  }
  return entry.gr_gid;
}

std::uint64_t default_memory(const struct statfs& file_system) {
  const std::uint64_t ram = ::sysconf(_SC_PHYS_PAGES) * shm::page_bytes();
  // A sixteenth is left for routes, cards and queues' tables. A tmpfs with no limit has no size.
  const std::uint64_t size = file_system.f_blocks * file_system.f_bsize;
  return std::min(ram / 4, size == 0 ? ram : size - size / 16) / 4096 * 4096;
}

std::array<std::string, 5> folders(const shm::Directory& directory) {
  return {directory.queues(), directory.clients(), directory.bells(), directory.loans(),
          directory.bridges()};
}

}  // namespace

std::vector<std::string> vital_files(const shm::Directory& directory) {
  return {directory.broker(),  directory.board(), directory.nudge(), directory.queues(),
          directory.clients(), directory.bells(), directory.loans(), directory.topology()};
}

Home::Home(const BrokerOptions& options, const Log& log) : directory_(options.dir) {
  if (options.memory != 0 && options.memory < std::size_t{1} << 20) {
    fail(Errc::invalid_argument, "a memory limit of {} is too low; set at least 1 MiB",
         size_text(options.memory));
  }
  make_directory(options.group);
  lock();
  const bool adopts = !options.reset && holds_broker();
  if ((group_ && ::chown(directory_.path().c_str(), -1, *group_) != 0)) {
    fail(Errc::denied, "cannot give {:?} to group {:?}; run warrend as a member of that group",
         directory_.path(), options.group);
  }
  if (::chmod(directory_.path().c_str(), group_ ? 0750 : 0700) != 0) {
    fail_errno("cannot set the mode of {:?}", directory_.path());
  }
  if (!adopts) {
    discard();
    for (const std::string& folder : folders(directory_)) {
      if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
        fail_errno("cannot create {:?}", folder);
      }
    }
    shm::Board::create(directory_);
  }
  share_all();
  board_ = std::make_unique<shm::Board>(directory_, shm::Seat::daemon);

  struct statfs file_system{};
  if (::statfs(directory_.path().c_str(), &file_system) != 0) {
    fail_errno("cannot reach {:?}", directory_.path());
  }
  if (file_system.f_type != TMPFS_MAGIC) {
    log(LogLevel::warning, "{:?} is not on a tmpfs, so messages will cause disk writes and stalls",
        directory_.path());
  }
  board_->set_memory_limit(options.memory != 0 ? options.memory : default_memory(file_system));
}

void Home::make_directory(const std::string& group) {
  if (!group.empty()) {
    group_ = find_group(group);
  }
  const std::string& path = directory_.path();
  std::error_code ignored;  // The next call says what is wrong.
  fs::create_directories(fs::path(path).parent_path(), ignored);
  if (::mkdir(path.c_str(), group_ ? 0750 : 0700) != 0 && errno != EEXIST) {
    fail_errno("cannot create the broker's directory {:?}", path);
  }
  directory_.verify();
  if (const uid_t owner = shm::File::open(path, O_PATH).status().st_uid; owner != ::geteuid()) {
    fail(
        Errc::denied,
        "the broker's directory {:?} has user {} as its owner; run warrend as that user, or choose "
        "another directory with --dir",
        path, owner);
  }
}

std::optional<shm::LifeLock> lock_for_daemon(const std::string& path) {
  shm::File::open(path, O_RDWR | O_CREAT).resize(sizeof(shm::Stamp));
  // A daemon that was killed a moment ago holds the lock until its memory is gone.
  detail::Deadline deadline{shm::Duration(500ms)};
  for (detail::Backoff backoff;;) {
    if (auto lock = shm::LifeLock::take(path); lock || !backoff.wait(deadline)) {
      return lock;
    }
  }
}

void Home::lock() {
  lock_ = lock_for_daemon(directory_.lock());
  if (!lock_) {
    fail(Errc::conflict,
         "another daemon is already running in {:?}; stop it first, or choose another directory "
         "with --dir",
         directory_.path());
  }
}

Home::~Home() {
  if (!board_->is_established()) {
    detail::code_of([&] {
      discard();
      return Errc::ok;
    });
  }
}

bool Home::holds_broker() const {
  if (!fs::exists(directory_.broker())) {
    return false;
  }
  shm::Board::check_layout(directory_);
  if (!std::ranges::all_of(vital_files(directory_),
                           [](const std::string& path) { return fs::exists(path); })) {
    return false;
  }
  const shm::Board board(directory_, shm::Seat::daemon);
  return board.is_established() && !board.retired();
}

void Home::discard() const {
  try {
    shm::Board old(directory_, shm::Seat::daemon);
    old.retire();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no client could be told
  }
  // Only warren's own names go, and first the one that says that a broker is here.
  for (const std::string& path :
       {directory_.broker(), directory_.topology(), directory_.routes()}) {
    ::unlink(path.c_str());
  }
  for (const std::string& folder : folders(directory_)) {
    if (fs::exists(folder)) {
      for (const std::uint64_t number : shm::Directory::numbers_in(folder)) {
        ::unlink(text("{}/{}", folder, number).c_str());
      }
    }
  }
}

void Home::share_all() const {
  // The group may have changed since these were made.
  directory_.share(directory_.lock(), 0600, 04);
  directory_.share(directory_.broker(), 0600, 04);
  directory_.share(directory_.board(), 0600);
  directory_.share(directory_.nudge(), 0600);
  for (const std::string& folder : folders(directory_)) {
    // Clients make doorbells' FIFOs, shared buffers and bridges' cards, and nothing else.
    const bool daemons = folder == directory_.queues() || folder == directory_.clients();
    directory_.share(folder, 0700, daemons ? 05 : 07);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (daemons && entry.path().extension() == ".new") {
        fs::remove(entry);
      } else if (daemons) {
        directory_.share(entry.path(), 0600);
      }
    }
  }
}

}  // namespace warren::daemon
