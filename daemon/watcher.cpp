#include "daemon/watcher.hpp"

#include <sys/inotify.h>

#include <algorithm>
#include <charconv>

#include "daemon/home.hpp"

namespace warren::daemon {

Watcher::Watcher(const shm::Directory& directory)
    : inotify_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (!inotify_ || ::inotify_add_watch(fd(), directory.path().c_str(),
                                       IN_DELETE | IN_MOVED_FROM | IN_MOVE_SELF) < 0) {
    fail_errno("cannot watch {:?} (see fs.inotify.max_user_instances)", directory.path());
  }
  clients_ = ::inotify_add_watch(fd(), directory.clients().c_str(), IN_CLOSE_WRITE);
  if (clients_ < 0) {
    fail_errno("cannot watch {:?} (see fs.inotify.max_user_watches)", directory.clients());
  }
  std::vector<std::string> paths = vital_files(directory);
  paths.insert(paths.end(), {directory.lock(), directory.routes()});
  for (const std::string& path : paths) {
    vital_names_.push_back(std::filesystem::path(path).filename());
  }
}

Watcher::Events Watcher::read() const {
  Events events;
  alignas(inotify_event) std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = ::read(fd(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(&buffer[at]);
      const std::string_view name = event.len == 0 ? "" : event.name;
      at += static_cast<ssize_t>(sizeof event + event.len);
      std::uint64_t id = 0;
      if ((event.mask & IN_Q_OVERFLOW) != 0) {
        events.overflowed = true;
      } else if (event.wd != clients_) {
        events.directory_lost |= name.empty() || std::ranges::count(vital_names_, name) != 0;
      } else if (std::from_chars(name.begin(), name.end(), id).ptr == name.end()) {
        events.closed.push_back(shm::ClientId(id));
      }
    }
  }
  return events;
}

}  // namespace warren::daemon
