#include "shm/liveness.hpp"

#include <fcntl.h>
#include <pthread.h>

#include <mutex>

#include "shm/fail.hpp"

namespace warren::shm {

namespace {

/// A child forked while the descriptor is open would keep the lock alive.
std::mutex& fork_guard() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

struct flock whole_file() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

}  // namespace

std::optional<LifeLock> LifeLock::take(const std::string& path) {
  const std::lock_guard guard(fork_guard());
  const File file = File::open(path, O_RDWR);
  auto request = whole_file();
  if (::fcntl(file.fd(), F_OFD_SETLK, &request) != 0) {
    if (errno == EAGAIN) {
      return std::nullopt;
    }
    fail_errno("cannot lock {:?}", path);
  }
  LifeLock lock;
  lock.mapping_ = Mapping(file, Mapping::Access::write, path);
  lock.mapping_.withhold_from_children();
  return lock;
}

bool LifeLock::is_held(const std::string& path) {
  const File file = File::open(path, O_RDONLY);
  auto holder = whole_file();
  if (::fcntl(file.fd(), F_OFD_GETLK, &holder) != 0) {
    fail_errno("cannot test the lock on {:?}", path);
  }
  return holder.l_type != F_UNLCK;
}

void ClientCard::create(const Directory& directory, ClientId id, std::string_view name,
                        std::int64_t pid) {
  ClientCard card{Stamp::current(), pid, {}, 0, {}};
  name.copy(card.name.data(), max_name_bytes);
  NewFile file(directory, directory.client(id), NewFile::Writers::everyone);
  file.write(object_bytes(card));
  // Closed under its draft name, so that the close does not look like the client's death.
  file.close();
  file.publish();
}

ClientCard ClientCard::read(const Directory& directory, ClientId id) {
  ClientCard card{};
  const File file(::open(directory.client(id).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  if (::pread(file.fd(), &card, sizeof card, 0) != sizeof card) {
    card.touched.fill(~std::uint64_t{0});
  }
  card.name.back() = '\0';
  return card;
}

}  // namespace warren::shm
