#include "shm/survey.hpp"

#include <fcntl.h>

#include <algorithm>

#include "shm/fail.hpp"
#include "shm/shared_buffer.hpp"

namespace warren::shm {

Time Sighting::expiry() const noexcept {
  Time expiry = record_.expiry(state_, shape_);
  if (state_.has(State::has_call)) {
    const auto& call = *reinterpret_cast<const Call*>(
        record_.bytes() + Record::call_offset(state_, shape_.body_bytes()));
    expiry = call.queue() != 0 ? std::min(expiry, call.deadline()) : expiry;
  }
  return expiry;
}

bool ExtentCopier::is_attached(const ExtentRef& where) const {
  full_fence();  // The copy so far comes before this look.
  return queue_.chunk(ChunkId(where.chunk)).word() == ChunkWord{where.word};
}

std::optional<ExtentRef> ExtentCopier::find(const Sighting& message) const {
  const ExtentRef where = message.record().extent();
  if (!is_attached(where)) {
    return std::nullopt;
  }
  if (where.bytes > queue_.board().memory_limit() && where.bytes > queue_.max_bytes()) {
    queue_.fail_corrupt();
  }
  if (where.buffer == 0 && where.bytes > queue_.chunk(ChunkId(where.chunk)).bytes) {
    queue_.fail_corrupt();
  }
  return where;
}

bool ExtentCopier::copy(const ExtentRef& where, std::byte* to) {
  constexpr std::uint64_t piece_bytes = std::uint64_t{1} << 20;
  File buffer;
  if (where.buffer != 0) {
    try {
      buffer = File::open(queue_.board().directory().loan(where.buffer), O_RDONLY | O_NONBLOCK);
    } catch (const Error& error) {
      if (error.code() != Errc::not_found) {
        throw;
      }
      queue_.board().check_current();
    }
  } else if (!file_) {
    file_ = File::open(queue_.path(), O_RDONLY);
    queue_.board().check_current();
  }
  const File& from = where.buffer != 0 ? buffer : file_;
  const std::uint64_t start =
      where.buffer != 0 ? body_offset_of(buffer) : queue_.chunk(ChunkId(where.chunk)).offset;
  for (std::uint64_t done = 0; done < where.bytes;) {
    const ssize_t got = ::pread(from.fd(), to + done, std::min(where.bytes - done, piece_bytes),
                                static_cast<off_t>(start + done));
    if (!is_attached(where)) {
      return false;
    }
    if (got <= 0) {
      queue_.fail_corrupt();
    }
    done += got;
  }
  return true;
}

void LaneWalk::skip_to(std::uint64_t number) noexcept {
  gap_ |= number > number_;
  number_ = std::max(number_, number);
}

bool LaneWalk::find_block(Segment& queue, std::uint64_t cut) {
  while (!ahead_.empty() && ahead_.back().ahead_of(sequence_) <= 0) {
    ahead_.pop_back();
  }
  if (ahead_.empty()) {
    // Read before the descriptors, so that no block up to this one is missed for being too new.
    const Link newest{queue.lane(lane_).newest.load(acquire)};
    queue.for_each_chunk([&](const ChunkView& chunk) {
      const ChunkWord word = chunk.word();
      const Link link = Link::to(word.value(), chunk.id);
      if (word.use() == ChunkWord::Use::block && word.lane() == lane_ &&
          link.ahead_of(sequence_) > 0 && newest.ahead_of(link.sequence()) >= 0) {
        ahead_.push_back(link);
      }
    });
    std::ranges::sort(ahead_, std::greater{}, [&](Link link) { return link.ahead_of(sequence_); });
  }
  if (ahead_.empty()) {
    skip_to(cut);
    return false;
  }
  block_ = queue.chunk(ahead_.back().chunk());
  sequence_ = ahead_.back().sequence();
  offset_ = 0;
  return true;
}

void LaneWalk::cross(Segment& queue, const Record& seal) {
  // A record that is counted as published is there, so only a seal can have ended the block.
  if (seal.load_state().phase() != Phase::seal) {
    queue.fail_corrupt();
  }
  block_.reset();
  if (const Link hint{seal.shape.load(relaxed)}; hint.bits != 0 && hint.ahead_of(sequence_) == 1) {
    if (const ChunkView next = queue.chunk(hint.chunk());
        next.word() == ChunkWord::block(lane_, hint.sequence())) {
      block_ = next;
      sequence_ = hint.sequence();
      offset_ = 0;
    }
  }
}

std::uint64_t full_turn(const Segment& queue, Shape shape) noexcept {
  const std::uint64_t now = queue.header().turn.load(acquire);
  return now - ((now - (shape.bits >> 26)) & low_bits(64 - 26));
}

}  // namespace warren::shm
