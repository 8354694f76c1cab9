#pragma once

#include <bit>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <warren/options.hpp>

#include "shm/board.hpp"
#include "shm/queue_layout.hpp"

namespace warren::shm {

/// Where a group lies in its file.
struct Place {
  static constexpr unsigned min_size_log2 = 9;
  static constexpr unsigned max_size_log2 = 36;

  std::uint64_t bits;

  unsigned size_log2() const noexcept { return bits & 63; }
  std::uint64_t chunk_bytes() const noexcept { return std::uint64_t{1} << size_log2(); }
  /// Large chunks come in smaller groups, to spare address space.
  std::uint32_t chunks() const noexcept {
    return std::clamp<std::uint64_t>(std::uint64_t{8} << 20 >> size_log2(), 1, group_chunks);
  }
  std::uint64_t offset() const noexcept { return bits & ~std::uint64_t{63}; }
  std::uint64_t chunk_offset(std::uint32_t index) const noexcept {
    return offset() + page_bytes() + index * chunk_bytes();
  }
  std::uint64_t end() const noexcept { return round_up(chunk_offset(chunks()), page_bytes()); }
};

/// A chunk, as this process sees it.
struct ChunkView {
  ChunkId id;
  Chunk* descriptor;
  std::byte* data;
  std::uint64_t bytes;
  std::uint64_t offset;

  Chunk* operator->() const noexcept { return descriptor; }
  ChunkWord word() const noexcept { return {descriptor->word.load(acquire)}; }
  std::uint64_t offset_of(Record& record) const noexcept {
    return offset + (record.bytes() - data);
  }
  Record* record_at(std::uint64_t at) const noexcept {
    return reinterpret_cast<Record*>(data + at);
  }
};

/// Calls `visit` with the number of each set bit.
template <class Visit>
void for_each_bit(std::uint64_t mask, const Visit& visit) {
  for (; mask != 0; mask &= mask - 1) {
    visit(static_cast<std::uint32_t>(std::countr_zero(mask)));
  }
}

[[noreturn]] void fail_deleted(std::string_view queue);

/// One process's mapping of a queue's file. A client's is safe to share among threads. Whatever is
/// read from the file is checked before it is followed; nonsense is `Errc::corrupt`.
class Segment {
 public:
  /// For the daemon: makes the file.
  static void create(const Board& board, QueueId id, std::string_view name,
                     const QueueOptions& options, ClientId exclusive_to);

  Segment(Board& board, QueueId id);

  /// For the daemon: applies further options.
  void configure(std::string_view name, const QueueOptions& options, ClientId exclusive_to);
  /// Those that some declaration has set.
  QueueOptions options() const;
  std::optional<ClientId> exclusive_to() const noexcept;

  Board& board() const noexcept { return board_; }
  QueueId id() const noexcept { return id_; }
  const std::string& path() const noexcept { return mapping_.path(); }
  const std::string& name() const noexcept { return name_; }
  QueueHeader& header() const noexcept { return tables_->header; }
  Lane& lane(std::uint32_t index) const noexcept { return tables_->lanes[index]; }
  Slot& slot(std::uint32_t index) const noexcept { return tables_->slots[index]; }
  Atomic<std::uint64_t>& mark(std::uint32_t slot) const noexcept { return tables_->marks[slot]; }
  Group& group(std::uint32_t index) const noexcept { return tables_->groups[index]; }
  Group& group_of(ChunkId chunk) const noexcept { return group(raw(chunk) / group_chunks); }
  std::uint32_t slots_used() const;

  bool deleted() const noexcept { return header().deleted.load(relaxed) == header().deleted_mark; }
  std::uint64_t max_bytes() const noexcept {
    return std::clamp(header().max_bytes.load(relaxed), min_queue_bytes, max_queue_bytes);
  }
  Overflow overflow() const noexcept { return Overflow(header().overflow.load(relaxed)); }
  std::uint8_t max_priority() const noexcept { return header().max_priority.load(relaxed); }

  /// Has readers look at the header again.
  void announce_change() const noexcept { header().changes.fetch_add(1, acq_rel); }

  std::byte* at(std::uint64_t offset, std::uint64_t bytes) { return mapping_.at(offset, bytes); }
  ChunkView chunk(ChunkId id);
  /// Calls `visit(index, place)` for each group until it returns false.
  template <class Visit>
  void for_each_group(const Visit& visit) {
    std::uint64_t expected = groups_offset;
    for (std::uint32_t index = 0; index < max_groups; ++index) {
      const Place place = place_of(index);
      if (place.bits == 0) {
        return;
      }
      if (place.offset() != expected) {
        fail_corrupt();
      }
      if (!visit(index, place)) {
        return;
      }
      expected = place.end();
    }
  }
  template <class Visit>
  void for_each_chunk_of(std::uint32_t group, Place place, const Visit& visit) {
    std::byte* start = group_start(place);
    for (std::uint32_t index = 0; index < place.chunks(); ++index) {
      visit(view(start, group, place, index));
    }
  }
  template <class Visit>
  void for_each_chunk(const Visit& visit) {
    for_each_group([&](std::uint32_t group, Place place) {
      for_each_chunk_of(group, place, visit);
      return true;
    });
  }

  /// Comes before reading records of a block. The daemon does not trust that they have memory.
  void vouch_for(const ChunkView& block) const;
  /// The shape of a record that lies before `end`.
  Shape shape_of(Record& record, const std::byte* end) const {
    const Shape shape = record.load_shape();
    // Every block keeps its last line for the seal.
    if (shape.stride() == 0 || shape.stride() >= static_cast<std::size_t>(end - record.bytes()))
        [[unlikely]] {
      fail_corrupt();
    }
    return shape;
  }
  Record* next(Record* record, const std::byte* end) const {
    return record->after(shape_of(*record, end).stride());
  }
  Time expiry_of(Record& record, State state, const ChunkView& block) const {
    return record.expiry(state, shape_of(record, block.data + block.bytes));
  }
  /// Calls `visit(record, state)` for the messages of a pinned block from `offset`, until it
  /// returns false. Returns the record that it stopped at.
  template <class Visit>
  Record* for_each_record(const ChunkView& block, std::uint64_t offset, const Visit& visit) const {
    vouch_for(block);
    Record* record = block.record_at(offset < block.bytes ? offset / line_bytes * line_bytes : 0);
    for (;; record = next(record, block.data + block.bytes)) {
      const State state = record->load_state();
      if (state.phase() == Phase::unwritten || state.phase() == Phase::seal ||
          !visit(*record, state)) {
        return record;
      }
    }
  }

  [[noreturn, gnu::noinline]] void fail_corrupt() const;

 private:
  static ChunkView view(std::byte* start, std::uint32_t group, Place place, std::uint32_t index) {
    const std::uint64_t offset = place.chunk_offset(index);
    return {ChunkId(group * group_chunks + index), reinterpret_cast<Chunk*>(start) + index,
            start + (offset - place.offset()), place.chunk_bytes(), offset};
  }
  Place place_of(std::uint32_t index) const;
  std::byte* group_start(Place place);
  void vouch_for(const void* address, std::size_t bytes) const;

  QueueTables* tables_;
  SparseMapping mapping_;
  Board& board_;
  QueueId id_;
  bool wary_;
  mutable std::uint32_t vouched_slots_ = first_client_slot;
  std::set<std::uint64_t> vouched_groups_;
  std::string name_;
};

}  // namespace warren::shm
