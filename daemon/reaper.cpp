#include "daemon/reaper.hpp"

#include "shm/liveness.hpp"
#include "shm/repair.hpp"

namespace warren::daemon {

namespace {

using namespace std::chrono_literals;

// The kernel reports a file's close just before it drops the file's lock, so a lock that is still
// held gets further looks.
constexpr shm::Duration first_wait = 50us;
constexpr shm::Duration last_wait = 30s;

}  // namespace

Reaper::Reaper(shm::Board& board, const Topology& topology, QueueStore& queues,
               Caretaker& caretaker, const Log& log)
    : board_(board), topology_(topology), queues_(queues), caretaker_(caretaker), log_(log) {
  for (auto seat = raw(shm::Seat::first_client); seat < shm::seat_count; ++seat) {
    free_seats_.insert(free_seats_.end(), shm::Seat{seat});
  }
  for (const std::uint64_t number : shm::Directory::numbers_in(board.directory().clients())) {
    if (free_seats_.erase(shm::seat_of(shm::ClientId(number))) != 0) {
      clients_.insert(shm::ClientId(number));
    }
  }
}

shm::ClientId Reaper::enrol(const std::string& name, std::int64_t pid) {
  if (free_seats_.empty()) {
    fail(Errc::limit,
         "the broker has {} clients, which is the limit; share one Client in a process",
         shm::max_clients);
  }
  const shm::ClientId id = board_.next_client_id(*free_seats_.begin());
  shm::ClientCard::create(board_.directory(), id, name, pid);
  free_seats_.erase(free_seats_.begin());
  clients_.insert(id);
  enrolling_.insert(id);
  log_(LogLevel::info, "client {:?} (pid {}) connected", name, pid);
  return id;
}

void Reaper::expect_lock(shm::ClientId id) { enrolling_.erase(id); }

void Reaper::suspect(shm::ClientId id, shm::Time now) {
  if (knows(id)) {
    suspects_[id] = {now, first_wait};
  }
}

void Reaper::suspect_all(shm::Time now) {
  for (const shm::ClientId id : clients_) {
    if (!enrolling_.contains(id)) {
      // One further look covers a client that is dying just now.
      suspects_.try_emplace(id, Suspicion{now, 0s});
    }
  }
}

bool Reaper::is_gone(shm::ClientId id) const {
  // If the card was deleted from outside, nothing can show that its client is gone.
  const std::string card = board_.directory().client(id);
  return !enrolling_.contains(id) && std::filesystem::exists(card) && !shm::LifeLock::is_held(card);
}

shm::Time Reaper::step(shm::Time now) {
  shm::Time next = shm::never;
  for (auto entry = suspects_.begin(); entry != suspects_.end();) {
    auto& [look_at, wait] = entry->second;
    bool settled = false;
    if (now >= look_at) {
      settled = is_gone(entry->first);
      if (settled) {
        reap(entry->first, now);
      }
      settled |= wait > last_wait;
      look_at = now + (wait == 0s ? 100ms : wait);
      wait = wait == 0s ? 2 * last_wait : 2 * wait;
    }
    if (settled) {
      entry = suspects_.erase(entry);
    } else {
      next = std::min(next, entry++->second.look_at);
    }
  }
  return next;
}

void Reaper::reap(shm::ClientId id, shm::Time now) {
  const auto card = shm::ClientCard::read(board_.directory(), id);
  const bool died = card.left != shm::ClientCard::left_mark;
  std::vector<shm::QueueId> owned;
  std::vector<shm::QueueId> touched;
  for (const auto& [queue_id, queue] : topology_.queues()) {
    if (queue.owner == id) {
      owned.push_back(queue_id);
    } else if (died && card.has_touched(queue_id)) {
      touched.push_back(queue_id);
    }
  }
  std::size_t requeued = 0;
  for (const shm::QueueId queue_id : touched) {
    queues_.visit(queue_id, [&](shm::Segment& queue) {
      requeued += shm::reap(queue, shm::seat_of(id));
      caretaker_.consider(queue, now);
    });
  }
  for (const shm::QueueId queue_id : touched) {
    if (const QueueOptions& options = topology_.queues().at(queue_id).options;
        options.auto_delete == true || options.expires) {
      queues_.remove_if_ended(queue_id);
    }
  }
  for (const shm::QueueId queue_id : owned) {
    queues_.remove(queue_id);
  }
  caretaker_.clear_buffers_of(shm::seat_of(id), now);
  board_.clear_seat(shm::seat_of(id));
  // The card goes last: until then, the next daemon would do all this again.
  ::unlink(board_.directory().client(id).c_str());
  clients_.erase(id);
  free_seats_.insert(shm::seat_of(id));
  if (requeued != 0) {
    log_(LogLevel::info, "client {:?} (pid {}) died; {} of its messages are requeued",
         card.name.data(), card.pid, requeued);
  } else if (died) {
    log_(LogLevel::info, "client {:?} (pid {}) died", card.name.data(), card.pid);
  } else {
    log_(LogLevel::debug, "client {:?} (pid {}) left", card.name.data(), card.pid);
  }
}

}  // namespace warren::daemon
