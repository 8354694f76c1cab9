#pragma once

#include <cstdint>
#include <vector>

#include "model/checker.hpp"
#include "model/stage.hpp"
#include "shm/producer.hpp"
#include "shm/reader.hpp"

namespace warren::model {

enum class Size : std::uint8_t {
  line,    ///< Seven fit a block.
  wide,    ///< Two fit a block.
  block,   ///< Two do not.
  extent,  ///< Its body has a chunk of its own.
};

Size any_size();
shm::Producer::Tenure any_tenure();

inline constexpr shm::Seat dead_seat{7};
inline constexpr shm::Reader::Options consumer{.role = shm::Role::consumer};

/// Takes the place of a declaration. It cannot name a `dead_letter`, whose text is not undone.
void configure(shm::Segment& queue, QueueOptions options);

/// False if there is no room.
bool try_publish(shm::Producer& producer, unsigned number, Size size, std::uint8_t priority = 0);
void publish(shm::Producer& producer, unsigned number, Size size, std::uint8_t priority = 0);
/// For a queue with `Overflow::dead_letter`. False if the message is turned away.
bool offer(shm::Producer& producer, unsigned number);

/// These check that a message is whole, and return its number.
unsigned number_in(std::span<const std::byte> body);
unsigned read(shm::Reader& reader, const shm::Claim& claim);
/// Spins until there is a message.
shm::Claim claim_next(shm::Reader& reader);

/// On an empty queue: makes the reader one of those that claim.
void enlist(shm::Reader& reader);

/// Passes a few messages through the queue, so that the race starts among used blocks.
void warm_up(shm::Segment& queue);

/// Checks that each message is acked exactly once. It orders nothing.
class Ledger {
 public:
  explicit Ledger(unsigned messages) : acked_(messages), left_(messages) {}

  unsigned size() const noexcept { return acked_.size(); }
  bool is_acked(unsigned number) const { return acked_.at(number); }
  bool is_complete() const noexcept { return left_ == 0; }

  /// Returns the message's number.
  unsigned ack(shm::Reader& reader, const shm::Claim& claim);
  /// Acks messages until none is left to anybody, and checks that their numbers rise.
  void drain_in_order(shm::Reader& reader);

 private:
  std::vector<bool> acked_;
  unsigned left_;
};

}  // namespace warren::model
