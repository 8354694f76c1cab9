#include "client/refusal.hpp"

#include "shm/census.hpp"
#include "shm/fail.hpp"
#include "shm/liveness.hpp"

namespace warren::detail {

namespace {

constexpr std::size_t named_consumers = 4;

/// Such as `2 consumers: "resize" (pid 40), "resize" (pid 41)`.
std::string consumers_text(const shm::Segment& queue, std::uint64_t count) {
  if (count == 0) {
    return "no consumers";
  }
  const auto seats = shm::consumer_seats(queue);
  const shm::Directory& directory = queue.board().directory();
  std::string list = text("{} consumer{}", count, count == 1 ? "" : "s");
  std::size_t named = 0;
  for (const std::uint64_t number : shm::Directory::numbers_in(directory.clients())) {
    const shm::ClientId id{number};
    if (std::ranges::find(seats, shm::seat_of(id)) == seats.end()) {
      continue;
    }
    if (named == named_consumers) {
      return list + ", ...";
    }
    const auto card = shm::ClientCard::read(directory, id);
    list += text("{} {:?} (pid {})", named++ == 0 ? ":" : ",", card.name.data(), card.pid);
  }
  return list;
}

std::string limit_text(const shm::Segment& queue, shm::Room room) {
  switch (room) {
    case shm::Room::no_messages:
      return text("max_messages of {}", queue.header().max_messages.load(shm::relaxed));
    case shm::Room::no_ready_bytes:
      return text("max_ready_bytes of {}",
                  size_text(queue.header().max_ready_bytes.load(shm::relaxed)));
    default:
      return text("max_bytes of {}", size_text(queue.max_bytes()));
  }
}

}  // namespace

void Refusal::raise() const {
  const std::string& name = queue->name();
  const std::uint64_t memory_limit = queue->board().memory_limit();
  if (code == Errc::not_found) {
    shm::fail_deleted(name);
  }
  if (code == Errc::too_large && is_by_cap()) {
    fail(code,
         "a message of {} bytes can never fit queue {:?} with its {}; raise that, or send less",
         bytes, name, limit_text(*queue, room));
  }
  if (code == Errc::too_large) {
    const bool own = bytes > queue->max_bytes();
    fail(code, "a message of {} bytes can never fit queue {:?}: {} is {}; raise that, or send less",
         bytes, name, own ? "its max_bytes" : "the broker's --memory",
         size_text(own ? queue->max_bytes() : memory_limit));
  }
  const QueueStats stats = shm::stats_of(*queue);
  const std::string state = text("it has {} ready and {} held messages and {}", stats.ready,
                                 stats.held, consumers_text(*queue, stats.consumers));
  switch (room) {
    case shm::Room::no_memory:
      fail(code,
           "queue {:?} is full: the broker is at its memory limit of {}, or the tmpfs of {:?} has "
           "no room; {}; drain or purge queues, raise warrend's --memory, or enlarge the tmpfs",
           name, size_text(memory_limit), queue->board().directory().path(), state);
    case shm::Room::contended:
      fail(code,
           "queue {:?} is full: unfinished publishes hold its last places or all its {} lanes; {}; "
           "continue or kill the stopped publishers",
           name, shm::max_lanes, state);
    default:
      fail(code,
           "queue {:?} is full at its {}; {}; consume faster, raise the limit, or choose another "
           "overflow policy",
           name, limit_text(*queue, room), state);
  }
}

}  // namespace warren::detail
