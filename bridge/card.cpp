#include "bridge/card.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <thread>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shm/liveness.hpp"
#include "text/display.hpp"

namespace warren::bridge {
namespace {

template <std::size_t Capacity>
struct Text {
  std::uint64_t size;
  std::array<char, Capacity> bytes;

  static Text of(std::string_view text) {
    Text made{};
    made.size = text.copy(made.bytes.data(), Capacity);
    return made;
  }
  std::string str() const { return {bytes.data(), std::min<std::size_t>(size, Capacity)}; }
};

/// The file. A reader that meets a write half done finds that the sum is wrong.
struct Face {
  Text<256> name, url, queue;
  Text<1024> reason;
  std::uint64_t state;
  std::chrono::steady_clock::time_point since;
  Counts counts;
  std::uint64_t sum;

  std::uint64_t true_sum() const { return XXH64(this, offsetof(Face, sum), 0); }
};

std::optional<Status> read_card(const std::string& path) {
  const shm::File file = shm::File::open(path, O_RDONLY);
  Face face{};
  for (int tries = 100; tries > 0; --tries, std::this_thread::yield()) {
    if (::pread(file.fd(), &face, sizeof face, 0) == sizeof face && face.sum == face.true_sum() &&
        face.state < state_names.size()) {
      Status status{face.name.str(),   face.url.str(), face.queue.str(), State(face.state),
                    face.reason.str(), face.since,     face.counts};
      if (!shm::LifeLock::is_held(path)) {
        status.state = State::dead;
        status.reason = "its process was killed; start it again";
      }
      return status;
    }
  }
  return std::nullopt;
}

}  // namespace

struct Card::Kept {
  std::string path;
  shm::File file;
  shm::LifeLock lock;
};

Card::Card(const std::filesystem::path& dir, Status first) : status(std::move(first)) {
  const shm::Directory directory(dir);
  std::string path =
      fmt::format("{}/{}", directory.bridges(), XXH64(status.name.data(), status.name.size(), 0));
  shm::File file = shm::File::open(path, O_RDWR | O_CREAT);
  if (file.size() == 0) {
    directory.share(path, 0600);
    file.resize(sizeof(Face));
  }
  auto lock = shm::LifeLock::take(path);
  if (!lock) {
    throw Error(
        Errc::conflict,
        fmt::format("bridge {} is running already; stop it, or give this one another --name",
                    in_quotes(status.name)));
  }
  kept_ = std::make_unique<Kept>(Kept{std::move(path), std::move(file), std::move(*lock)});
  status.since = std::chrono::steady_clock::now();
  write();
}

Card::~Card() {
  if (is_current()) {
    ::unlink(kept_->path.c_str());
  }
}

bool Card::is_current() const { return kept_->file.status().st_nlink != 0; }

void Card::write() {
  Face face{Text<256>::of(status.name),
            Text<256>::of(status.url),
            Text<256>::of(status.queue),
            Text<1024>::of(status.reason),
            static_cast<std::uint64_t>(status.state),
            status.since,
            status.counts,
            0};
  face.sum = face.true_sum();
  // A full tmpfs costs the monitors their view, and must not stop the messages that would empty it.
  kept_->file.write_at(shm::object_bytes(face), 0);
}

std::vector<Status> read_cards(const std::filesystem::path& dir, const Snapshot& snapshot) {
  const std::string folder = shm::Directory(dir).bridges();
  std::vector<Status> all;
  for (const std::uint64_t number : shm::Directory::numbers_in(folder)) {
    try {
      if (auto status = read_card(fmt::format("{}/{}", folder, number))) {
        all.push_back(std::move(*status));
      }
    } catch (const Error& error) {
      if (error.code() != Errc::not_found && error.code() != Errc::denied) {
        throw;
      }
    }
  }
  for (Status& status : all) {
    const auto queue =
        std::ranges::lower_bound(snapshot.queues, status.queue, {}, &QueueInfo::name);
    if (queue != snapshot.queues.end() && queue->name == status.queue) {
      status.counts.lag = queue->stats.ready + queue->stats.held;
    }
  }
  std::ranges::sort(all, {}, &Status::name);
  return all;
}

}  // namespace warren::bridge
