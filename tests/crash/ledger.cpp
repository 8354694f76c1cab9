#include "crash/ledger.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <string>

namespace warren::test {
namespace {

// A sending holds the message's queues in its low byte. The rest is 0 until the publish has
// returned, and then the count of messages that the round had numbered by that time.
constexpr unsigned queue_bits = 8;
constexpr std::uint32_t queue_mask = (1U << queue_bits) - 1;

// A holding is the last holder above its fate.
enum Fate : std::uint8_t { unseen, held, acking, acked, returned };
constexpr unsigned fate_bits = 3;
constexpr std::uint32_t holding_of(Actor actor, Fate fate) { return actor << fate_bits | fate; }
constexpr Actor holder_in(std::uint32_t holding) { return holding >> fate_bits; }
constexpr Fate fate_in(std::uint32_t holding) {
  return static_cast<Fate>(holding & ((1U << fate_bits) - 1));
}

constexpr std::size_t word_size = sizeof(std::uint64_t);

// Calls `visit(offset, part)` for each word of the body, of which the first is the id, and then for
// each byte that is left. It calls no library function, in which a sweep would lose count.
template <class Visit>
void for_each_part(MessageId id, std::size_t size, Visit visit) {
  const std::uint64_t stride = (id + 1) * 0x9e3779b97f4a7c15U + size;
  std::uint64_t word = id;
  std::size_t offset = 0;
  for (; offset + word_size <= size; offset += word_size, word += stride) {
    visit(offset, word);
  }
  for (; offset < size; ++offset, word >>= 8U) {
    visit(offset, static_cast<std::uint8_t>(word));
  }
}

MessageId id_of(const Delivery& delivery) {
  MessageId id = 0;
  if (const auto body = delivery.bytes(); body.size() >= sizeof id) {
    std::memcpy(&id, body.data(), sizeof id);
  }
  return id;
}

}  // namespace

void write_body(MessageId id, std::span<std::byte> body) {
  for_each_part(id, body.size(), [body](std::size_t offset, auto part) {
    std::memcpy(&body[offset], &part, sizeof part);
  });
}

bool is_whole(const Delivery& delivery) {
  const auto body = delivery.bytes();
  std::uint64_t differences = 0;
  for_each_part(id_of(delivery), body.size(), [&](std::size_t offset, auto part) {
    auto found = part;
    std::memcpy(&found, &body[offset], sizeof found);
    differences |= found ^ part;
  });
  return body.size() >= smallest_body && differences == 0;
}

Actor Ledger::enrol() {
  const Actor actor = ++book_->last_actor;
  book_->living[actor % book_->living.size()] = actor;
  return actor;
}

void Ledger::condemn(Actor actor) {
  book_->round_has_death = true;
  book_->living[actor % book_->living.size()].compare_exchange_strong(actor, 0);
}

bool Ledger::alive(Actor actor) const {
  return book_->living[actor % book_->living.size()] == actor;
}

MessageId Ledger::publishing(QueueSet queues, std::size_t count) {
  const MessageId first = book_->next.fetch_add(count);
  if (first + count - book_->round_start > round_capacity) {
    throw std::length_error("too many messages for one round of the ledger");
  }
  for (MessageId id = first; id < first + count; ++id) {
    sending(id).store(queues, std::memory_order_release);
  }
  return first;
}

void Ledger::published(MessageId first, std::size_t count) {
  // A read-modify-write, so that the publish's stores cannot be reordered after this reading.
  const auto now = static_cast<std::uint32_t>(book_->next.fetch_add(0) - book_->round_start);
  for (MessageId id = first; id < first + count; ++id) {
    sending(id).store(sending(id) | now << queue_bits, std::memory_order_release);
  }
}

void Ledger::refused(MessageId id) { sending(id) = 0; }

std::uint64_t Ledger::numbered() const { return book_->next; }

std::array<std::uint64_t, ledger_queues> Ledger::close_round() {
  check();
  std::array<std::uint64_t, ledger_queues> delivered{};
  const MessageId end = book_->next;
  for (MessageId id = book_->round_start; id < end; ++id) {
    const std::uint32_t sent = sending(id);
    sending(id).store(0, std::memory_order_relaxed);
    for (unsigned queues = sent & queue_mask; queues != 0; queues &= queues - 1) {
      const auto queue = static_cast<std::size_t>(std::countr_zero(queues));
      const std::uint32_t last = holding(id, queue);
      holding(id, queue).store(0, std::memory_order_relaxed);
      const Fate fate = fate_in(last);
      if (fate == acked || (fate == acking && !alive(holder_in(last)))) {
        ++delivered[queue];
      } else if (fate != unseen) {
        breach(id, queue, "is lost: it was received, never acked, and did not come back");
      } else if (sent > queue_mask) {
        breach(id, queue, "is lost: its publish returned, and nobody received it");
      }
    }
  }
  book_->round_start = end;
  book_->round_has_death = false;
  return delivered;
}

void Ledger::check() const {
  if (book_->breached) {
    throw std::runtime_error(book_->first_breach.data());
  }
}

void Ledger::breach(MessageId id, std::size_t queue, std::string_view what) const {
  const std::string text = "message " + std::to_string(id) + " of queue " + std::to_string(queue) +
                           " " + std::string(what);
  if (!book_->breached) {
    text.copy(book_->first_breach.data(), book_->first_breach.size() - 1);
    book_->breached = true;
  }
  throw std::runtime_error(text);
}

void Ledger::Account::received(const Delivery& delivery) {
  const MessageId id = id_of(delivery);
  const auto require = [&](bool kept, std::string_view otherwise) {
    if (!kept) {
      ledger_->breach(id, queue_, otherwise);
    }
  };
  require(is_whole(delivery), "is torn");
  const MessageId round_start = ledger_->book_->round_start;
  require(id >= round_start, "came after its queue had been drained");
  const std::uint32_t sent = ledger_->sending(id);
  require((sent >> queue_ & 1U) != 0, "was refused, or was not sent to this queue");

  const std::uint32_t last = ledger_->holding(id, queue_).exchange(holding_of(actor_, held));
  const Fate fate = fate_in(last);
  if (fate != unseen) {
    require(fate != acked, "came again after its ack had returned");
    require(fate == returned || !ledger_->alive(holder_in(last)), "has two holders");
    require(delivery.redelivered(), "came again and is not marked redelivered");
  } else if (delivery.redelivered()) {
    require(ledger_->book_->round_has_death, "is marked redelivered without a cause");
  } else {
    const std::uint32_t finished = sent >> queue_bits;
    const std::uint8_t priority = delivery.priority().value_or(0);
    require(!in_order_ || finished == 0 || round_start + finished > newest_.at(priority),
            "came after a message whose publish began when its own had returned");
    for (MessageId& newest : std::span(newest_).subspan(priority)) {
      newest = std::max(newest, id);
    }
  }
}

void Ledger::Account::ack(Delivery& delivery) {
  const MessageId id = id_of(delivery);
  if (!is_whole(delivery)) {
    ledger_->breach(id, queue_, "changed while it was held");
  }
  Entry& entry = ledger_->holding(id, queue_);
  entry.store(holding_of(actor_, acking), std::memory_order_release);
  delivery.ack();
  entry.store(holding_of(actor_, acked), std::memory_order_release);
}

void Ledger::Account::returning(const Delivery& delivery) {
  ledger_->holding(id_of(delivery), queue_) = holding_of(actor_, returned);
}

}  // namespace warren::test
