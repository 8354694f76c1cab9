#include "model/traffic.hpp"

#include <algorithm>
#include <array>

#include "shm/stored_options.hpp"

namespace warren::model {

namespace {

/// Fills a message. Read as a header, it is a fresh record.
constexpr std::uint64_t filler(std::uint64_t number, std::uint64_t words) {
  return number << 32 | words << 8 | shm::State::of(shm::Phase::fresh).bits;
}

}  // namespace

Size any_size() { return Size(choose(4)); }

shm::Producer::Tenure any_tenure() {
  return choose(2) == 0 ? shm::Producer::Tenure::borrow : shm::Producer::Tenure::keep;
}

void configure(shm::Segment& queue, QueueOptions options) {
  options.max_bytes = shm::min_queue_bytes;
  shm::write_options(queue.header(), queue.name(), options, {});
  queue.announce_change();
}

bool try_publish(shm::Producer& producer, unsigned number, Size size, std::uint8_t priority) {
  std::array<std::uint64_t, 17> words{};
  const std::size_t count = size == Size::line ? 1 : size == Size::extent ? 17 : 16;
  words.fill(filler(number, count));
  auto envelope = words;
  if (priority != 0) {
    envelope[0] = shm::raw(shm::Record::priority_tag) | 1U << 8 | unsigned{priority} << 16;
  }
  const std::size_t envelope_words = size == Size::block ? 7 : priority != 0 ? 1 : 0;
  const shm::Draft draft{Bytes(words.data(), count * 8),
                         Bytes(envelope.data(), envelope_words * 8)};

  if (producer.hold_lane() && producer.can_append(draft)) {
    producer.append(draft);
  } else if (producer.reserve(draft) == shm::Room::enough) {
    producer.fill(draft);
    producer.commit();
  } else {
    return false;
  }
  producer.notify();
  return true;
}

void publish(shm::Producer& producer, unsigned number, Size size, std::uint8_t priority) {
  while (!try_publish(producer, number, size, priority)) {
    yield();
  }
}

bool offer(shm::Producer& producer, unsigned number) {
  if (try_publish(producer, number, Size::line)) {
    return true;
  }
  const std::uint64_t word = filler(number, 1);
  producer.turn_away({Bytes(&word, sizeof word)});
  return false;
}

unsigned number_in(std::span<const std::byte> body) {
  plain_read(body);
  const std::span words(reinterpret_cast<const std::uint64_t*>(body.data()), body.size() / 8);
  expect(!words.empty(), "a message is empty");
  const unsigned number = words[0] >> 32;
  expect(std::ranges::count(words, filler(number, words.size())) == std::ssize(words),
         "a message is torn");
  return number;
}

unsigned read(shm::Reader& reader, const shm::Claim& claim) {
  if (claim.state.has(shm::State::in_extent)) {
    plain_read(std::as_bytes(std::span(&claim.record->extent(), 1)));
  }
  return number_in(reader.body(claim));
}

shm::Claim claim_next(shm::Reader& reader) {
  shm::Claim claim{};
  while (!reader.try_claim(claim)) {
    yield();
  }
  return claim;
}

void enlist(shm::Reader& reader) {
  shm::Claim claim{};
  expect(!reader.try_claim(claim), "a message is left over");
}

void warm_up(shm::Segment& queue) {
  shm::Producer producer(queue, shm::Producer::Tenure::borrow);
  shm::Reader reader(queue, consumer);
  for (unsigned left = choose(4); left > 0; --left) {
    publish(producer, 1000, any_size());
    reader.ack_here(claim_next(reader));
  }
}

unsigned Ledger::ack(shm::Reader& reader, const shm::Claim& claim) {
  const unsigned number = read(reader, claim);
  expect(number < acked_.size() && !acked_[number], "a message is delivered again");
  acked_[number] = true;
  --left_;
  reader.ack_here(claim);
  return number;
}

void Ledger::drain_in_order(shm::Reader& reader) {
  for (unsigned least = 0; !is_complete();) {
    if (shm::Claim claim{}; reader.try_claim(claim)) {
      const unsigned number = ack(reader, claim);
      expect(number >= least, "a message overtakes an older one");
      least = number;
    } else {
      yield();
    }
    if (choose(4) == 0) {
      reader.rest();
    }
  }
}

}  // namespace warren::model
