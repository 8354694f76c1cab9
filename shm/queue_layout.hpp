#pragma once

// A queue's file. It is sparse: each table gets memory as its entries come into use.
//
//   +--------+-----------+-------------+--------------+----------------+---------+---------+--
//   | header | lanes[64] | marks[4096] | slots[4096]  | groups[32768]  | group 0 | group 1 |
//   +--------+-----------+-------------+--------------+----------------+---------+---------+--
//
// A group is a page of descriptors and then up to 64 chunks of one power-of-two size. A chunk
// serves as a block of some lane or as the extent of one large message.

#include <array>
#include <cstdint>

#include "shm/file.hpp"
#include "shm/limits.hpp"
#include "shm/record.hpp"

namespace warren::shm {

inline constexpr std::uint32_t max_slots = 4096;
inline constexpr std::uint32_t max_groups = 32768;
inline constexpr std::uint32_t group_chunks = 64;
inline constexpr std::uint32_t daemon_slot = 0;
/// Nobody owns it: it serves the journal's thread for a pin and a mark.
inline constexpr std::uint32_t journal_slot = 1;
inline constexpr std::uint32_t first_client_slot = 2;
inline constexpr std::uint64_t no_cap = ~std::uint64_t{0};

/// A group's number times 64, plus a place in it.
enum class ChunkId : std::uint32_t {};

/// Names a block: its sequence in its lane above its chunk. The sequence wraps.
struct Link {
  static constexpr unsigned chunk_bits = 22;
  static constexpr std::uint64_t sequence_mask = low_bits(64 - chunk_bits);

  std::uint64_t bits;

  static constexpr Link to(std::uint64_t sequence, ChunkId chunk) noexcept {
    return {sequence << chunk_bits | raw(chunk)};
  }
  constexpr std::uint64_t sequence() const noexcept { return bits >> chunk_bits; }
  constexpr ChunkId chunk() const noexcept { return ChunkId(bits & low_bits(chunk_bits)); }
  /// How many blocks this one is after `sequence`; negative if it is before.
  constexpr std::int64_t ahead_of(std::uint64_t sequence) const noexcept {
    return static_cast<std::int64_t>(bits - (sequence << chunk_bits)) >> chunk_bits;
  }
};

/// All that says who has a chunk. There is no free list for a kill to leak from.
struct ChunkWord {
  enum class Use : std::uint8_t {
    vacant,    ///< Anybody may take it, and may use it if no pin names it.
    taken,     ///< By a seat, which is preparing it or has lent it out.
    block,     ///< Of a lane, with a sequence.
    attached,  ///< To the record with a number in a lane.
  };
  static constexpr std::uint64_t note_flag = std::uint64_t{1} << 55;

  std::uint64_t bits;

  static constexpr ChunkWord vacant() noexcept { return {0}; }
  static constexpr ChunkWord taken(Seat seat) noexcept { return of(Use::taken, 0, raw(seat)); }
  static constexpr ChunkWord block(std::uint32_t lane, std::uint64_t sequence) noexcept {
    return of(Use::block, lane, sequence & Link::sequence_mask);
  }
  static constexpr ChunkWord attached(std::uint32_t lane, std::uint64_t number) noexcept {
    return of(Use::attached, lane, number);
  }
  /// Of a chunk that has the reason why the record at an offset in the file is dead.
  static constexpr ChunkWord note(std::uint64_t offset) noexcept {
    return of(Use::attached, 0, note_flag | offset);
  }
  constexpr bool is_note() const noexcept { return use() == Use::attached && value() >= note_flag; }
  static constexpr ChunkWord of(Use use, std::uint32_t lane, std::uint64_t value) noexcept {
    return {raw(use) | lane << 2 | value << 8};
  }
  constexpr Use use() const noexcept { return Use(bits & 3); }
  constexpr std::uint32_t lane() const noexcept { return bits >> 2 & 63; }
  constexpr std::uint64_t value() const noexcept { return bits >> 8; }
  constexpr bool operator==(const ChunkWord&) const = default;
};

/// Says whether a block or a group may have returned records, and when the first is due. Nobody
/// ever clears it, so a reader that is stopped halfway hides nothing from the others.
struct ReturnIndex {
  /// Bumped after each requeue.
  Atomic<std::uint64_t> marks;
  /// What a reader last found, and at how many marks; it counts only while that number holds.
  Atomic<std::uint64_t> summary;
};

/// A chunk's descriptor. Whoever has it taken writes the fields, unless they say otherwise.
struct alignas(line_bytes) Chunk {
  Atomic<std::uint64_t> word;
  /// What it counts against `max_bytes`. A block counts from just before its seal.
  Atomic<std::uint64_t> charge;
  /// How many of its leading bytes have memory.
  Atomic<std::uint64_t> committed;
  /// The number in its lane of a block's first record.
  Atomic<std::uint64_t> first_number;
  ReturnIndex returns;
  /// Every record of the block below this offset is done. Written under a pin.
  Atomic<std::uint32_t> done_below;
  /// The slot whose pin last kept this chunk from being reused.
  Atomic<std::uint32_t> pinned_by;
  /// One more than the lane that it was last a block of, until no pin names it.
  Atomic<std::uint8_t> former_lane;
  /// Set, under a pin, before any claim in the block.
  Atomic<std::uint8_t> entered;
  /// Set by the daemon on a vacant chunk and cleared by a use; if it stays, the memory goes back.
  Atomic<std::uint8_t> idle;
  /// Set after a record of the block has died, and cleared by the daemon before it looks.
  Atomic<std::uint8_t> has_dead;
};
static_assert(sizeof(Chunk) == line_bytes);

struct alignas(line_bytes) Group {
  /// Its offset in the file, plus the log2 of its chunks' size; 0 ends the table. Set once.
  Atomic<std::uint64_t> place;
  /// A bit for each chunk that is not vacant. A hint, which every sweep corrects.
  Atomic<std::uint64_t> occupied;
  ReturnIndex returns;
};

/// A chain of blocks with one writer at a time.
struct Lane {
  // Written by the owner. After its death the daemon works them out again from the records.
  alignas(line_bytes) Atomic<Seat> owner;
  Atomic<std::uint32_t> blocks_opened;  ///< Since the lane was last closed.
  /// Offsets of the next record and of the open block's end; equal if none is open. An owner that
  /// keeps the lane stores `write_at` only when it leaves.
  Atomic<std::uint64_t> write_at;
  Atomic<std::uint64_t> write_end;
  Atomic<std::uint64_t> turn;
  Atomic<std::uint64_t> published;
  /// `published` plus one while the owner counts a message against the caps.
  Atomic<std::uint64_t> reserved;

  /// A link to the last block opened. Written by the owner.
  alignas(line_bytes) Atomic<std::uint64_t> newest;
  /// A link to a block before which nothing is fresh. Written by readers; an old value is true too.
  Atomic<std::uint64_t> frontier;
  /// The number of the record that is dealt to the oldest round-robin consumer.
  Atomic<std::uint64_t> deal_from;
};

/// A count above the number of the last claim that it includes, so that one store changes both.
struct Tally {
  std::uint64_t bits;

  constexpr std::uint64_t count() const noexcept { return bits >> State::claim_bits; }
  constexpr bool ends_with(std::uint64_t claim) const noexcept {
    return count() != 0 && ((bits ^ claim) & low_bits(State::claim_bits)) == 0;
  }
  constexpr Tally with(std::uint64_t claim) const noexcept {
    return {(count() + 1) << State::claim_bits | (claim & low_bits(State::claim_bits))};
  }
  /// Takes the last back. It then ends with a number that no live claim has.
  constexpr Tally undone() const noexcept {
    return {(bits ^ std::uint64_t{1} << (State::claim_bits - 1)) - (1 << State::claim_bits)};
  }
};

enum class Role : std::uint32_t {
  none,      ///< The slot serves only for its pins, or its consumer has left messages held.
  consumer,  ///< Counted in the statistics.
  worker,    ///< A further thread of a consumer, or one that takes messages without being any.
};

/// One reader's place in a queue. Its owner writes it, or the daemon after the owner's death.
struct Slot {
  alignas(line_bytes) Atomic<Seat> owner;
  Atomic<Role> role;
  /// For a round-robin consumer, its seniority and how far ahead its share is reserved; else 0.
  Atomic<std::uint64_t> joined;
  Atomic<std::uint32_t> window;
  /// One more than the chunk that the owner is looking at away from its cursors, or 0.
  Atomic<std::uint32_t> stray_pin;
  /// Set from before the owner's first claim until after its last.
  Atomic<std::uint32_t> claiming;
  /// Of the owner's consumer, from before it has its role until after. See precedence.hpp.
  Atomic<std::uint64_t> seniority;

  // Totals over all the slot's owners.
  /// Claims that became `spent` by an ack. They count as held until they are done.
  Atomic<std::uint64_t> acked_in_place;
  /// Stored after each claim, whose state repeats the number, so a kill between them can be told.
  alignas(line_bytes) Atomic<std::uint64_t> claimed;
  /// A `Tally` of the claims that it has given up, stored before the state changes.
  Atomic<std::uint64_t> returned;
  Atomic<std::uint64_t> acked_here;       ///< By one thread, with plain stores.
  Atomic<std::uint64_t> acked_elsewhere;  ///< By any other.
  Atomic<std::uint64_t> dropped;
  Atomic<std::uint64_t> dead_lettered;
  /// The fresh record that the owner last set out to claim.
  Atomic<std::uint64_t> taking;
  /// A `Tally` of those among them that it has made dead, stored before that.
  Atomic<std::uint64_t> buried;

  /// For each lane, one more than the chunk that the cursor is in, or 0.
  alignas(line_bytes) std::array<Atomic<std::uint32_t>, max_lanes> pins;
  /// For each lane, the number of the next record that is dealt to this round-robin consumer.
  std::array<Atomic<std::uint32_t>, max_lanes> awaited;
};

/// Which messages become dead letters; the others that fail for good are dropped.
enum class DeadEnd : std::uint32_t { failed, all, none };

struct StoredName {
  std::uint8_t bytes;
  std::array<char, max_name_bytes> text;
};

struct StoredDeadLetter {
  std::uint8_t is_exchange;
  std::uint8_t has_key;
  std::uint8_t may_drop;
  StoredName name;
  StoredName key;
};

struct QueueHeader {
  /// A flag would let any stray write delete the queue.
  static constexpr std::uint64_t deleted_mark = 0x0064'6574'656c'6564;

  // Written by the daemon, which keeps its own copy and never reads these.
  Stamp stamp;
  std::uint64_t exclusive_to;  ///< A client id, or 0. Written before the options say so.
  std::uint32_t name_bytes;
  std::array<char, max_name_bytes> name;
  Atomic<std::uint64_t> stated;  ///< A bit for each option that some declaration has set.
  Atomic<std::uint32_t> durable;
  Atomic<std::uint32_t> exclusive;
  Atomic<std::uint32_t> auto_delete;
  Atomic<std::uint32_t> preallocate;
  Atomic<std::uint64_t> max_attempts;  ///< 0 is no cap.
  Atomic<std::int64_t> retry_delay;
  Atomic<DeadEnd> dead_end;
  /// Set if the journal has found the queue damaged, and no longer follows it.
  Atomic<std::uint32_t> unjournalled;
  Atomic<std::uint32_t> max_priority;
  Atomic<std::int64_t> expires;
  StoredDeadLetter dead_letter;  ///< This and the label are written before the options say so.
  std::uint16_t label_bytes;
  std::array<char, max_label_bytes> label;

  // Read for every message and seldom written.
  /// Bumped after anything that readers must notice besides a fresh record.
  alignas(line_bytes) Atomic<std::uint64_t> changes;
  /// Bit 0 is set while any mark may be; the rest counts announcements.
  Atomic<std::uint64_t> sleepers;
  /// The reader that claims with plain stores, if any. See sole_reader.hpp.
  Atomic<std::uint64_t> sole_reader;
  Atomic<std::uint64_t> deleted;
  Atomic<std::uint64_t> is_bounded;  ///< Whether it has a `ttl` or either cap.
  Atomic<std::uint64_t> max_bytes;
  Atomic<std::uint32_t> overflow;
  Atomic<std::uint32_t> single_active;
  Atomic<std::uint64_t> lead;  ///< See precedence.hpp.
  Atomic<std::uint64_t> max_messages;
  Atomic<std::uint64_t> max_ready_bytes;
  Atomic<std::int64_t> ttl;  ///< In nanoseconds.

  /// Bumped by a producer that finds another's turn here.
  alignas(2 * line_bytes) Atomic<std::uint64_t> turn;

  // Masks of lanes, each bit written by its lane's owner.
  alignas(2 * line_bytes) Atomic<std::uint64_t> open_lanes;  ///< Those that readers look at.
  Atomic<std::uint64_t> used_lanes;
  Atomic<std::uint64_t> kept_lanes;
  Atomic<std::uint64_t> unfenced_lanes;
  Atomic<std::uint32_t> slots_used;
  /// Bumped after the round-robin consumers change.
  Atomic<std::uint64_t> deal;
  Atomic<std::uint64_t> requeues;
  Atomic<std::uint64_t> undelayed_requeues;

  // Sums over the descriptors. A kill can leave them off; every sweep counts them again.
  alignas(line_bytes) Atomic<std::int64_t> charged;
  Atomic<std::int64_t> committed;
  /// How many more chunks may get memory before a sweep is worth its cost.
  Atomic<std::int64_t> sweep_credit;
  /// Messages that the queue never got, through `skip_full` or as replies that did not fit.
  Atomic<std::uint64_t> missed;
  Atomic<std::int64_t> woke_nudged_at;
  Atomic<std::int64_t> grew_nudged_at;
  Atomic<std::uint32_t> had_consumer;

  alignas(line_bytes) Atomic<std::uint64_t> expired;
  Atomic<std::int64_t> died_nudged_at;
  /// Odd while the daemon polls for expired messages, or has been nudged to.
  Atomic<std::uint64_t> expiry_watch;
  /// A `Tally` of the daemon's claims of dead records, stored before the claim.
  Atomic<std::uint64_t> exhumed;
  Atomic<std::uint64_t> seniorities;
  Atomic<std::int64_t> used_at;
  Atomic<std::uint64_t> ready_bytes;  ///< See caps.hpp.
};

struct QueueTables {
  QueueHeader header;
  std::array<Lane, max_lanes> lanes;
  /// For each slot, how to wake its consumer, or 0. See sleepers.hpp.
  std::array<Atomic<std::uint64_t>, max_slots> marks;
  alignas(4096) std::array<Slot, max_slots> slots;
  alignas(4096) std::array<Group, max_groups + 1> groups;
};

/// Where the first group starts, at a multiple of every page size.
inline constexpr std::uint64_t groups_offset = round_up(sizeof(QueueTables), 64 << 10);

}  // namespace warren::shm
