#include "shm/shared_buffer.hpp"

#include <fcntl.h>

#include <algorithm>
#include <random>

#include "shm/fail.hpp"

namespace warren::shm {

namespace {

std::string path_of(const Board& board, BufferId id) { return board.directory().loan(raw(id)); }

BufferHeader& header_of(const Mapping& mapping) {
  return *reinterpret_cast<BufferHeader*>(mapping.data());
}

std::size_t capacity_before(std::uint64_t body_offset) {
  return (std::max(body_offset, sizeof(BufferHeader)) - sizeof(BufferHeader)) /
         sizeof(BufferReference);
}

/// For the daemon. Empty while the file is being made.
Mapping map_buffer(const std::string& path) {
  const File file = File::open(path, O_RDWR | O_NONBLOCK);
  return file.size() > page_bytes() ? Mapping(file, Mapping::Access::write, path) : Mapping();
}

std::uint64_t use_of(const Mapping& mapping) {
  return mapping.size() != 0 ? header_of(mapping).use.load(acquire) : 0;
}

std::span<const BufferReference> references_in(const Mapping& mapping) {
  BufferHeader& header = header_of(mapping);
  return {header.begin(),
          std::min({header.references.load(acquire), 2 * max_queues,
                    capacity_before(std::min<std::uint64_t>(header.body_offset, mapping.size()))})};
}

/// Its maker has taken it back, or has not opened it to the daemon yet.
bool is_out_of_reach(const Error& error) {
  return error.code() == Errc::not_found || error.code() == Errc::denied;
}

}  // namespace

std::unique_ptr<SharedBuffer> SharedBuffer::create(Board& board, ClientId owner, std::size_t bytes,
                                                   std::size_t queues) {
  auto buffer = std::make_unique<SharedBuffer>();
  buffer->body_offset_ =
      round_up(sizeof(BufferHeader) + 2 * queues * sizeof(BufferReference), page_bytes());
  // Within an eighth, so that loans of varying size share buffers.
  const std::uint64_t size =
      buffer->body_offset_ + round_up(bytes, std::max(std::bit_floor(bytes) / 8, page_bytes()));
  buffer->references_.reserve(capacity_before(buffer->body_offset_));
  std::random_device random;
  buffer->id_ = BufferId(std::uniform_int_distribution<std::uint64_t>()(random) * seat_count +
                         raw(board.seat()));
  const std::string path = path_of(board, buffer->id_);
  board.check_current();
  if (!board.take_memory(size, false)) {
    return nullptr;
  }
  // The daemon hears of the file whether this ends well or not.
  board.nudge(Nudge::lent, {});
  try {
    const File file = File::open(path, O_RDWR | O_CREAT | O_EXCL);
    // Only the directory keeps anybody out, since a later daemon may admit another group.
    board.directory().share(path, 0666);
    errno = ::posix_fallocate(file.fd(), 0, static_cast<off_t>(size));
    if (errno != 0) {
      fail_errno("cannot make a loan of {}", size_text(bytes));
    }
    buffer->mapping_ = Mapping(file, Mapping::Access::write, path);
  } catch (const Error& error) {
    ::unlink(path.c_str());
    board.return_memory(size);
    if (error.code() != Errc::full) {
      throw;
    }
    return nullptr;
  }
  BufferHeader& header = buffer->header();
  header.stamp = Stamp::current();
  header.owner = owner;
  header.body_offset = buffer->body_offset_;
  header.use.store(1, release);
  board.nudge(Nudge::lent, {});
  return buffer;
}

bool SharedBuffer::has_room_for(std::size_t queues) const noexcept {
  return queues <= references_.capacity() && queues <= capacity_before(body_offset_);
}

bool SharedBuffer::try_reuse(std::size_t bytes, std::size_t queues) {
  const std::size_t capacity = mapping_.size() - body_offset_;
  std::uint64_t use = header().use.load(relaxed);
  if (use % 2 != 0 || bytes > capacity || bytes < capacity / 4 || !has_room_for(queues) ||
      std::ranges::any_of(
          references_, [](const auto& known) { return known.second.is_live(*known.first); }) ||
      // The daemon may be removing it.
      !header().use.compare_exchange_strong(use, use + 1, acq_rel, relaxed)) {
    return false;
  }
  references_.clear();
  header().references.store(0, relaxed);
  header().held_in_deleted_queue.store(0, relaxed);
  return true;
}

void SharedBuffer::refer(const std::shared_ptr<Segment>& queue,
                         BufferReference reference) noexcept {
  header().begin()[references_.size()] = reference;
  references_.emplace_back(queue, reference);
  header().references.store(references_.size(), release);
}

void SharedBuffer::give_back() noexcept {
  header().use.store(header().use.load(relaxed) + 1, release);
}

std::span<const std::byte> BufferViews::body(const Segment& queue, BufferId id, std::uint64_t bytes,
                                             bool only) {
  auto known = mappings_.find(id);
  if (known == mappings_.end()) {
    // No record names a buffer that is gone, so no delivery points into it.
    std::erase_if(mappings_, [&](const auto& old) {
      return header_of(old.second).use.load(relaxed) >=
             (only ? BufferHeader::detached : BufferHeader::gone);
    });
    queue.board().check_current();
    known = mappings_.emplace(id, Mapping(path_of(queue.board(), id), Mapping::Access::read)).first;
  }
  const Mapping& mapping = known->second;
  const std::uint64_t offset = header_of(mapping).body_offset;
  if (offset > mapping.size() || bytes > mapping.size() - offset) {
    queue.fail_corrupt();
  }
  return {mapping.data() + offset, bytes};
}

std::uint64_t body_offset_of(const File& buffer) {
  std::uint64_t offset = 0;
  return ::pread(buffer.fd(), &offset, sizeof offset, offsetof(BufferHeader, body_offset)) > 0
             ? offset
             : 0;
}

void mark_held_buffers(Segment& deleted) {
  const Board& board = deleted.board();
  for (const std::uint64_t number : Directory::numbers_in(board.directory().loans())) {
    try {
      const Mapping mapping = map_buffer(path_of(board, BufferId(number)));
      const std::uint64_t use = use_of(mapping);
      if (use != 0 && use < BufferHeader::detached &&
          std::ranges::any_of(
              references_in(mapping),
              [&](const BufferReference& reference) {
                return reference.queue == deleted.id() && reference.is_live(deleted);
              })) {
        header_of(mapping).held_in_deleted_queue.store(1, relaxed);
      }
    } catch (const Error& error) {
      if (!is_out_of_reach(error) && error.code() != Errc::corrupt) {
        throw;
      }
    }
  }
}

bool BufferCollector::collect(const IsLive& is_live, const IsAlive& is_alive, bool is_short) {
  std::map<BufferId, std::uint64_t> unused;
  bool any_left = false;
  for (const std::uint64_t number : Directory::numbers_in(board_.directory().loans())) {
    any_left |= is_kept(BufferId(number), is_live, is_alive, is_short, unused);
  }
  unused_ = std::move(unused);
  return any_left;
}

void BufferCollector::collect_after(Seat dead, const IsLive& is_live) const {
  std::map<BufferId, std::uint64_t> unused;
  for (const std::uint64_t number : Directory::numbers_in(board_.directory().loans())) {
    if (Seat(number % seat_count) == dead) {
      is_kept(BufferId(number), is_live, [](auto...) { return false; }, false, unused);
    }
  }
}

bool BufferCollector::is_kept(BufferId id, const IsLive& is_live, const IsAlive& is_alive,
                              bool is_short, std::map<BufferId, std::uint64_t>& unused) const {
  try {
    return !collect_one(id, is_live, is_alive, is_short, unused);
  } catch (const Error& error) {
    if (!is_out_of_reach(error)) {
      throw;
    }
    if (!is_alive(Seat(raw(id) % seat_count), std::nullopt)) {
      ::unlink(path_of(board_, id).c_str());
    }
    return false;
  }
}

bool BufferCollector::collect_one(BufferId id, const IsLive& is_live, const IsAlive& is_alive,
                                  bool is_short, std::map<BufferId, std::uint64_t>& unused) const {
  const std::string path = path_of(board_, id);
  const auto seat = Seat(raw(id) % seat_count);
  const Mapping mapping = map_buffer(path);
  std::uint64_t use = use_of(mapping);
  if (use == 0 && is_alive(seat, std::nullopt)) {
    return false;  // It is being made.
  }
  if (use != 0 && use < BufferHeader::detached) {
    BufferHeader& header = header_of(mapping);
    const bool owned = is_alive(seat, header.owner);
    std::uint64_t fate = header.held_in_deleted_queue.load(relaxed) != 0 ? BufferHeader::detached
                                                                         : BufferHeader::gone;
    if ((owned && use % 2 != 0) ||
        std::ranges::any_of(references_in(mapping), [&](const BufferReference& reference) {
          const std::optional<bool> live = is_live(reference);
          fate = live.has_value() ? fate : BufferHeader::detached;
          return live.value_or(false);
        })) {
      return false;
    }
    if (const auto last = unused_.find(id);
        owned && !is_short && (last == unused_.end() || last->second != use)) {
      unused.emplace(id, use);
      return false;
    }
    if (!header.use.compare_exchange_strong(use, fate, acq_rel, relaxed)) {
      return false;
    }
    use = fate;
  }
  // Idle readers keep the file mapped, so its memory goes first. They still read the header.
  if (use == BufferHeader::gone) {
    decommit(mapping.data() + page_bytes(), mapping.size() - page_bytes());
  }
  board_.return_memory(mapping.size());
  ::unlink(path.c_str());
  return true;
}

}  // namespace warren::shm
