#include "shm/segment.hpp"

#include <fcntl.h>

#include "shm/caps.hpp"
#include "shm/fail.hpp"
#include "shm/sleepers.hpp"
#include "shm/stored_options.hpp"

namespace warren::shm {

namespace {

constexpr std::uint64_t spare_bytes = std::uint64_t{32} << 20;
constexpr std::uint64_t max_block_bytes = std::uint64_t{256} << 10;

/// Chunks keep their size for good, so each size may at some time need room for the whole queue,
/// at half use.
constexpr std::uint64_t file_bytes(std::uint64_t max_bytes) {
  return 16 * spare_bytes + 48 * std::bit_ceil(max_bytes);
}

}  // namespace

void Segment::create(const Board& board, QueueId id, std::string_view name,
                     const QueueOptions& options, ClientId exclusive_to) {
  NewFile file(board.directory(), board.directory().queue(id), NewFile::Writers::everyone);
  file.file().resize(file_bytes(options.max_bytes.value_or(default_queue_bytes)));
  {
    SparseMapping mapping(file.draft_path(), groups_offset);
    auto& tables = *reinterpret_cast<QueueTables*>(mapping.at(0, groups_offset));
    if (!commit(&tables,
                offsetof(QueueTables, marks) + first_client_slot * sizeof(std::uint64_t)) ||
        !commit(tables.slots.data(), first_client_slot * sizeof(Slot)) ||
        !commit(tables.groups.data(), sizeof(Group))) {
      errno = ENOSPC;
      fail_errno("cannot create queue {:?}", name);
    }
    tables.header.stamp = Stamp::current();
    tables.header.name_bytes = name.copy(tables.header.name.data(), max_name_bytes);
    tables.header.slots_used.store(first_client_slot, relaxed);
    tables.header.used_at.store(Clock::now().time_since_epoch().count(), relaxed);
    write_options(tables.header, name, options, exclusive_to);
  }
  file.publish();
}

Segment::Segment(Board& board, QueueId id)
    : mapping_(board.directory().queue(id),
               spare_bytes + (board.seat() < Seat::first_client ? 0 : 2 * default_queue_bytes)),
      board_(board),
      id_(id),
      wary_(board.seat() < Seat::first_client) {
  tables_ = reinterpret_cast<QueueTables*>(mapping_.at(0, groups_offset));
  if (!wary_) {
    header().stamp.check(mapping_.path());
    // A backlog can then be drained even after the file has lost its name. A queue at the limit is
    // one with no size of its own, and a thousand of those would use up the address space.
    const std::uint64_t backlog =
        std::clamp<std::int64_t>(header().committed.load(relaxed), 0, max_queue_bytes);
    mapping_.reserve(spare_bytes + 2 * (max_bytes() < max_queue_bytes ? max_bytes() : backlog));
  }
  name_.assign(header().name.data(), std::min<std::size_t>(header().name_bytes, max_name_bytes));
}

void Segment::configure(std::string_view name, const QueueOptions& options, ClientId exclusive_to) {
  const File file = File::open(mapping_.path(), O_RDWR);
  file.resize(std::max(file.size(), file_bytes(options.max_bytes.value_or(0))));
  const bool was_weighed = is_weighed(*this);
  write_options(header(), name, options, exclusive_to);
  if (!was_weighed && is_weighed(*this)) {
    weigh_backlog(*this);
  }
  if (options.max_priority || options.single_active || options.max_ready_bytes) {
    wake_all(*this);
  }
}

QueueOptions Segment::options() const { return read_options(header()); }

std::optional<ClientId> Segment::exclusive_to() const noexcept {
  if (header().exclusive.load(acquire) == 0) {
    return std::nullopt;
  }
  return ClientId(header().exclusive_to);
}

std::uint32_t Segment::slots_used() const {
  const std::uint32_t used = header().slots_used.load(acquire);
  if (used > max_slots) {
    fail_corrupt();
  }
  if (wary_ && used > vouched_slots_) {
    vouch_for(&slot(0), used * sizeof(Slot));
    vouch_for(&mark(0), used * sizeof(std::uint64_t));
    vouched_slots_ = used;
  }
  return used;
}

Place Segment::place_of(std::uint32_t index) const {
  // The first page has had memory since the file was made.
  if (index != 0 && index * sizeof(Group) % 4096 == 0) {
    vouch_for(&group(index), sizeof(Group));
  }
  const Place place{group(index).place.load(acquire)};
  if (place.bits != 0 &&
      (place.size_log2() < Place::min_size_log2 || place.size_log2() > Place::max_size_log2 ||
       place.offset() < groups_offset || place.offset() > file_bytes(max_queue_bytes) ||
       place.offset() % page_bytes() != 0)) {
    fail_corrupt();
  }
  return place;
}

std::byte* Segment::group_start(Place place) {
  std::byte* start = at(place.offset(), place.end() - place.offset());
  // A page of descriptors never loses its memory.
  if (wary_ && !vouched_groups_.contains(place.offset())) {
    vouch_for(start, page_bytes());
    vouched_groups_.insert(place.offset());
  }
  return start;
}

ChunkView Segment::chunk(ChunkId id) {
  const std::uint32_t number = raw(id) / group_chunks;
  const std::uint32_t index = raw(id) % group_chunks;
  if (number >= max_groups) {
    fail_corrupt();
  }
  if (number * sizeof(Group) >= 4096) {
    vouch_for(&group(number), sizeof(Group));
  }
  const Place place = place_of(number);
  if (place.bits == 0 || index >= place.chunks()) {
    fail_corrupt();
  }
  return view(group_start(place), number, place, index);
}

void Segment::vouch_for(const ChunkView& block) const {
  if (block.bytes > max_block_bytes) {
    fail_corrupt();
  }
  vouch_for(block.data, block.bytes);
}

void Segment::vouch_for(const void* address, std::size_t bytes) const {
  if (wary_ && !commit(address, bytes)) {
    fail_corrupt();
  }
}

void Segment::fail_corrupt() const {
  fail(Errc::corrupt,
       "queue {:?} is damaged: some client wrote outside its messages; delete the queue and "
       "declare it again",
       name_);
}

void fail_deleted(std::string_view queue) {
  fail(Errc::not_found, "queue {:?} was deleted; declare it again", queue);
}

}  // namespace warren::shm
