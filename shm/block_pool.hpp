#pragma once

#include <cstdint>
#include <optional>

#include "shm/segment.hpp"

namespace warren::shm {

/// Whether a queue can take a message, and if not, why.
enum class Room : std::uint8_t {
  enough,
  no_bytes,        ///< `max_bytes`
  no_messages,     ///< `max_messages`
  no_ready_bytes,  ///< `max_ready_bytes`
  no_memory,       ///< The broker's limit, or the tmpfs.
  contended,       ///< Other publishes in progress have every lane, or the last places.
  deleted,
};

/// Hands out a queue's chunks and takes them back. It has no state of its own beyond a hint, and
/// any process may do any of this at any time.
class BlockPool {
 public:
  /// The memory for messages that a queue may have whatever the broker's limit, and keeps when
  /// idle.
  static constexpr std::uint64_t baseline_bytes = std::uint64_t{32} << 10;

  enum class Purpose : std::uint8_t {
    block,
    extent,
    stand_in,  ///< An extent without memory, for a body that is in a shared buffer.
    note,      ///< Not charged for, so that a full queue can take one.
  };
  enum class Trim : bool { idle, all };

  enum class Cap : bool { obey, ignore };

  explicit BlockPool(Segment& queue, Cap cap = Cap::obey) noexcept : queue_(queue), cap_(cap) {}

  /// Called before each dead letter, as those free their memory only once they are copied. It may
  /// pass the broker's limit if the queue has little memory, and the broker is not far past.
  void consider_overdraft() noexcept;

  /// The size of a busy lane's blocks. A quiet lane has smaller ones.
  std::uint64_t busy_block_bytes() const noexcept;
  std::uint64_t quiet_block_bytes() const noexcept;

  /// Counts `bytes` against `max_bytes` if `headroom` more would fit too. An empty queue takes
  /// anything.
  bool charge(std::uint64_t bytes, std::uint64_t headroom);
  void charge_anyway(std::uint64_t bytes) const noexcept;
  void refund(std::uint64_t bytes) const noexcept;

  /// Takes a chunk with memory for `bytes`, which no pin names. An extent is charged for at once.
  Room take(std::uint64_t bytes, Purpose purpose, ChunkView& taken);
  /// Makes a chunk vacant and refunds its charge, unless its word is no longer `expected`.
  bool vacate(const ChunkView& chunk, ChunkWord expected) const;
  /// Vacates a chunk that this process has taken.
  void give_back(const ChunkView& chunk) const;

  /// Vacates the sealed blocks whose records are all done, and corrects the hints and sums.
  /// Returns how many blocks that was.
  std::size_t sweep();
  /// Returns the memory of vacant chunks to the system: of all, or of those that nobody has used
  /// since the last trim. The first `keep_blocks` busy blocks stay. True if a later trim may do
  /// more.
  bool trim(Trim which, std::uint64_t keep_blocks);
  /// Returns the memory of a chunk that the caller has taken.
  void release_memory(const ChunkView& chunk) const;

  /// Gives memory to `blocks` busy blocks. False if there is none.
  bool stock(std::uint64_t blocks);
  /// Stocks what `preallocate` asks for, beyond the blocks in use.
  bool stock_up();
  /// How many blocks `preallocate` stocks; 0 without that option.
  std::uint64_t preallocated_blocks() const noexcept;
  /// Enters the blocks that have memory in this process's page tables.
  void prefault();

 private:
  std::optional<ChunkView> take_vacant(unsigned size_log2);
  bool try_take(const ChunkView& chunk) const;
  bool add_group(std::uint32_t index, Place place) const;
  bool grow(const ChunkView& chunk, std::uint64_t bytes);
  bool try_charge(std::uint64_t bytes, std::uint64_t headroom) const noexcept;
  bool sweep_if_changed();
  bool vacate_if_done(Slot& slot, const ChunkView& block, ChunkWord word) const;
  std::uint64_t recount();

  Segment& queue_;
  Cap cap_;
  bool may_overdraw_ = false;
  /// The state of the queue at the last sweep for room, which is no use repeating.
  std::uint64_t swept_at_ = ~std::uint64_t{0};
};

/// Whether the queue has more memory than it keeps when idle.
inline bool has_surplus(const Segment& queue) noexcept {
  return queue.header().committed.load(relaxed) > std::int64_t{BlockPool::baseline_bytes};
}

}  // namespace warren::shm
