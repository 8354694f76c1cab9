#include "shm/sole_reader.hpp"

#include <thread>

#include "shm/futex.hpp"

namespace warren::shm {

namespace {

// The queue's word is 0, or a slot above a bit that says that its right is revoked.
constexpr std::uint64_t revoked = 1;

constexpr std::uint64_t token_of(std::uint32_t slot) { return std::uint64_t{slot} << 1; }

bool names(std::uint64_t word, std::uint32_t slot) {
  return word != 0 && (word & ~revoked) == token_of(slot);
}

}  // namespace

void Claimant::join() {
  slot_.claiming.store(1, relaxed);
  full_fence();  // Pairs with bid: it sees this reader, or this sees its bid.
  std::uint64_t word = sole_.load(acquire);
  while (word != 0 && !sole_.compare_exchange_weak(word, word | revoked, acq_rel, acquire)) {
  }
  if (word != 0) {
    if (word >> 1 >= queue_.slots_used()) {
      queue_.fail_corrupt();
    }
    if (!fence_all()) {
      // This process may not fence others, but their stores will have landed a moment from now.
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    // Whoever stored this has claimed that record, or is bound to try.
    reserved_ = queue_.slot(word >> 1).taking.load(acquire);
  }
  enlisted_ = true;
}

bool Claimant::is_alone() const {
  for (std::uint32_t index = queue_.slots_used(); index-- > 0;) {
    if (index != index_ && queue_.slot(index).claiming.load(acquire) != 0) {
      return false;
    }
  }
  return true;
}

void Claimant::bid() {
  std::uint64_t nobody = 0;
  if (sole_.load(relaxed) == 0 && is_alone() &&
      sole_.compare_exchange_strong(nobody, token_of(index_), acq_rel, relaxed)) {
    token_ = token_of(index_);
    full_fence();  // Pairs with join.
    if (!is_alone()) {
      resign();
    }
  }
}

void Claimant::leave() noexcept {
  resign();
  if (std::exchange(enlisted_, false)) {
    slot_.claiming.store(0, release);
  }
}

std::optional<Position> Claimant::reserved_for(const Segment& queue, std::uint32_t slot) noexcept {
  const std::uint64_t word = queue.slot(slot).taking.load(acquire);
  return word < max_lanes ? std::nullopt : std::optional(Position::from(word));
}

void Claimant::dismiss(const Segment& queue, std::uint32_t slot) noexcept {
  if (names(queue.header().sole_reader.load(relaxed), slot)) {
    queue.header().sole_reader.store(0, release);
  }
  queue.slot(slot).claiming.store(0, release);
}

}  // namespace warren::shm
