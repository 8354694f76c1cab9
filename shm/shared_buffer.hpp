#pragma once

// A large loan that is bound for several queues is written once, in a file of its own under
// `loans`. In each queue its record has an extent without memory, which is charged for the body and
// vacated like any other. The buffer lists those extents and is free when none is still attached,
// so there is no reference count for a kill to leave wrong.
//
//   +--------+----------------------+---------------------------+
//   | header | references[capacity] | body, from the next page  |
//   +--------+----------------------+---------------------------+

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "shm/segment.hpp"

namespace warren::shm {

/// Random, above the seat of the client that made it; never 0.
enum class BufferId : std::uint64_t {};

/// The extent that stands for a buffer in one queue.
struct BufferReference {
  QueueId queue;
  std::uint64_t chunk;
  std::uint64_t word;

  bool is_live(Segment& in) const { return in.chunk(ChunkId(chunk)).word() == ChunkWord{word}; }
};

struct BufferHeader {
  /// No record names it, and its memory has gone back.
  static constexpr std::uint64_t gone = ~std::uint64_t{0};
  /// It has lost its name but keeps its memory, since a deleted queue's consumer may be reading it.
  static constexpr std::uint64_t detached = gone - 2;

  Stamp stamp;
  ClientId owner;
  std::uint64_t body_offset;
  /// Odd while the owner has it lent out, and even otherwise, until it is removed.
  Atomic<std::uint64_t> use;
  /// Written by the owner while it is lent out, each before its record is committed.
  Atomic<std::uint64_t> references;
  /// Set by the daemon when it deletes a queue whose consumer holds the body, and cleared by reuse.
  Atomic<std::uint64_t> held_in_deleted_queue;

  BufferReference* begin() noexcept { return reinterpret_cast<BufferReference*>(this + 1); }
};

/// A buffer, as its publisher has it.
class SharedBuffer {
 public:
  /// Loans below this size are copied to each queue.
  static constexpr std::size_t min_bytes = std::size_t{32} << 10;

  /// Lent out from the start. Null if there is no memory for it.
  static std::unique_ptr<SharedBuffer> create(Board& board, ClientId owner, std::size_t bytes,
                                              std::size_t queues);

  BufferId id() const noexcept { return id_; }
  std::byte* body() const noexcept { return mapping_.data() + body_offset_; }
  bool is_gone() const noexcept { return header().use.load(relaxed) >= BufferHeader::detached; }

  /// Lends it out again, if it suits and no record names it.
  bool try_reuse(std::size_t bytes, std::size_t queues);
  /// Whether it can list this many queues.
  bool has_room_for(std::size_t queues) const noexcept;
  /// Comes before the commit of the record that `reference` belongs to.
  void refer(const std::shared_ptr<Segment>& queue, BufferReference reference) noexcept;
  /// Ends the loan.
  void give_back() noexcept;

 private:
  BufferHeader& header() const noexcept {
    return *reinterpret_cast<BufferHeader*>(mapping_.data());
  }

  BufferId id_{};
  Mapping mapping_;
  std::uint64_t body_offset_ = 0;
  std::vector<std::pair<std::shared_ptr<Segment>, BufferReference>> references_;
};

/// One reader's read-only mappings of the buffers that it has met.
class BufferViews {
 public:
  /// For a buffer that a record held by the caller names, which may be its `only` one.
  std::span<const std::byte> body(const Segment& queue, BufferId id, std::uint64_t bytes,
                                  bool only);

 private:
  std::map<BufferId, Mapping> mappings_;
};

/// For the daemon: where a buffer's body starts in its file.
std::uint64_t body_offset_of(const File& buffer);

/// For the daemon, between emptying a queue and unlinking it: marks the buffers that its consumers
/// still hold, since nobody can ask the queue afterwards.
void mark_held_buffers(Segment& deleted);

/// For the daemon: removes the buffers that nobody needs.
class BufferCollector {
 public:
  /// Empty if the reference's queue is damaged.
  using IsLive = std::function<std::optional<bool>(const BufferReference&)>;
  using IsAlive = std::function<bool(Seat, std::optional<ClientId>)>;

  explicit BufferCollector(Board& board) noexcept : board_(board) {}

  /// Removes those that no record names: at once if their owner is gone or memory is `short`, and
  /// else if they have not been used since the last call. True if any buffer is left.
  bool collect(const IsLive& is_live, const IsAlive& is_alive, bool is_short);
  /// Removes those of a client that is gone, before its seat goes to another: one that it had not
  /// finished making would pass for that client's.
  void collect_after(Seat dead, const IsLive& is_live) const;

 private:
  /// Whether it was left, and its maker has opened it to the daemon.
  bool is_kept(BufferId id, const IsLive& is_live, const IsAlive& is_alive, bool is_short,
               std::map<BufferId, std::uint64_t>& unused) const;
  bool collect_one(BufferId id, const IsLive& is_live, const IsAlive& is_alive, bool is_short,
                   std::map<BufferId, std::uint64_t>& unused) const;

  Board& board_;
  /// Each with its `use` at the last call.
  std::map<BufferId, std::uint64_t> unused_;
};

}  // namespace warren::shm
