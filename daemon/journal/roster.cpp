#include "daemon/journal/roster.hpp"

#include "shm/confirm.hpp"
#include "shm/futex.hpp"
#include "shm/pin.hpp"

namespace warren::journal {

namespace {

using namespace std::chrono_literals;

constexpr shm::Duration quiet_after = 200ms;
/// An ack has no fence before its look for the mark, but its store has landed by this time.
constexpr shm::Duration last_look_after = 5ms;
constexpr std::uint64_t declaration_bytes = 1024;

}  // namespace

Roster::Roster(shm::Board& board, const daemon::Log& log)
    : board_(board), log_(log), doorbell_(board, board.open_bell(0)) {}

void Roster::post(Change change) {
  if (!posted_.enqueue(token_, std::move(change))) {
    throw std::bad_alloc();
  }
}

void Roster::ring() const { board_.ring(shm::journal_bell, shm::Board::local_hint, false); }

void Roster::apply(const Change& change) {
  if (change.is_of_exchange()) {
    exchanges_.apply(change);
    return;
  }
  if (change.tag == Tag::declare) {
    const auto [queue, is_new] = queues_.try_emplace(change.queue);
    queue->second.declaration = change;
    if (is_new) {
      unmapped_.insert(change.queue);
      description_bytes_ += declaration_bytes;
    }
    return;
  }
  Queue& queue = queues_.at(change.queue);
  description_bytes_ -= queue.bindings.bytes();
  if (change.tag != Tag::remove) {
    queue.bindings.apply(change.tag == Tag::bind, change.binding);
    description_bytes_ += queue.bindings.bytes();
  } else {
    description_bytes_ -= declaration_bytes;
    hot_.erase(change.queue);
    unmapped_.erase(change.queue);
    queues_.erase(change.queue);
  }
}

void Roster::read_changes(const OnChange& on_change) {
  for (Change change; posted_.try_dequeue_from_producer(token_, change);) {
    if (change.is_of_exchange() || change.tag == Tag::declare || queues_.contains(change.queue)) {
      apply(change);
      on_change(change);
    }
  }
}

void Roster::take_rings() {
  const bool told_which = doorbell_.take_rings(
      [&](std::uint16_t hint) { (hint == shm::Board::local_hint ? requested_ : rung_) = true; });
  requested_ |= !told_which;
  rung_ |= !told_which;
}

void Roster::refresh(const OnChange& on_change) {
  read_changes(on_change);
  while (!unmapped_.empty()) {
    const shm::QueueId id = *unmapped_.begin();
    try {
      Queue& queue = queues_.at(id);
      queue.segment = std::make_unique<shm::Segment>(board_, id);
      // The last daemon may have died with a pin.
      shm::unpin(queue.segment->slot(shm::journal_slot).stray_pin);
      queue.segment->header().unjournalled.store(0, shm::relaxed);
      heat(queue);
      unmapped_.erase(id);
    } catch (const Error&) {
      // A removal is posted before the file goes.
      read_changes(on_change);
      if (unmapped_.contains(id)) {
        throw;
      }
    }
  }
  // After the changes, so that what was forwarded from a queue before its removal has rung.
  take_rings();
  if (std::exchange(rung_, false)) {
    for (auto& [id, queue] : queues_) {
      if (queue.mark.bits != 0 && shm::was_rung(*queue.segment, shm::journal_slot, queue.mark)) {
        heat(queue);
      }
    }
  }
}

void Roster::describe(const OnChange& visit) const {
  exchanges_.describe(visit);
  for (const auto& [id, queue] : queues_) {
    visit(queue.declaration);
    for (const StoredBinding& binding : queue.bindings) {
      visit({.tag = Tag::bind, .queue = id, .binding = binding});
    }
  }
}

void Roster::heat(Queue& queue) {
  if (queue.segment && !queue.damaged) {
    queue.mark.bits = 0;
    shm::withdraw_sleep(*queue.segment, shm::journal_slot);
    queue.since = shm::Clock::now();
    hot_.emplace(queue.declaration.queue, &queue);
  }
}

void Roster::heat_all() {
  for (auto& [id, queue] : queues_) {
    heat(queue);
  }
}

void Roster::give_up(Queue& queue, const Error& error) {
  queue.damaged = true;
  queue.segment->header().unjournalled.store(1, shm::relaxed);
  board_.broker().sweeps.some_unjournalled.store(1, shm::release);
  log_(LogLevel::error, "the journal no longer follows queue {:?}: {}", queue.declaration.name,
       error.what());
}

void Roster::for_each_hot(const std::function<bool(shm::Segment&, bool)>& work) {
  for (const auto& [id, queue] : hot_) {
    try {
      if (!queue->damaged && work(*queue->segment, queue->mark.bits != 0)) {
        heat(*queue);
      }
    } catch (const Error& error) {
      if (error.code() == Errc::corrupt) {
        give_up(*queue, error);
      } else if (error.code() != Errc::not_found || !queue->segment->deleted()) {
        throw;
      }
    }
  }
}

void Roster::cool(shm::Time swept_at) {
  bool unfenced = false;
  std::erase_if(hot_, [&](const auto& entry) {
    Queue& queue = *entry.second;
    if (queue.mark.bits != 0 || queue.damaged) {
      return swept_at >= queue.since + last_look_after;
    }
    if (swept_at >= queue.since + quiet_after) {
      queue.mark = shm::announce_sleep(*queue.segment, shm::journal_slot, shm::Sleep::observer,
                                       shm::journal_bell, 0);
      shm::full_fence();  // Pairs with the fence between a commit and the look for sleepers.
      unfenced |= shm::has_unfenced_lanes(*queue.segment);
      queue.since = shm::Clock::now();
    }
    return false;
  });
  if (unfenced) {
    shm::fence_all();
  }
}

void Roster::sleep(shm::Time deadline) {
  if (!requested_) {
    doorbell_.doze();
    doorbell_.sleep(deadline);
    doorbell_.rouse();
  }
}

}  // namespace warren::journal
