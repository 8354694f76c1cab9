#pragma once

#include <boost/container/vector.hpp>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "daemon/journal/format.hpp"

namespace warren::journal {

/// A message's place: what an ack names, and with its turn, what orders it.
struct Position {
  shm::QueueId queue{};
  std::uint64_t lane = 0;
  std::uint64_t number = 0;
  std::uint64_t turn = 0;

  bool operator==(const Position&) const = default;
};

struct StoredMessage {
  std::string_view envelope{};
  std::optional<std::uint64_t> expiry{};
  bool line_aligned = false;
  std::string_view body{};
};

/// Builds the entries of one frame, after room for its header.
class EntryWriter {
 public:
  EntryWriter() { clear(); }

  bool empty() const noexcept { return size() == 0; }
  std::size_t size() const noexcept { return used_ - sizeof(FrameHeader); }
  void clear();
  /// With the header's room, and `padding` zeros after the entries.
  std::span<char> frame(std::size_t padding);

  void add(const Change& change);
  void add(const EntryWriter& more);
  void add_acks(Position first, std::uint64_t count);
  /// Adds a message, if `copy(to)` fills in its body of `body_bytes` and returns true.
  template <class Copy>
  bool add(const Position& position, const StoredMessage& message, std::size_t body_bytes,
           const Copy& copy) {
    char* at = room(max_fields_bytes + message.envelope.size() + body_bytes);
    if (position != next_) [[unlikely]] {
      at =
          put(put(put(put(put(at, Tag::run), raw(position.queue)), position.lane), position.number),
              position.turn);
    }
    at = put(put(at, Tag::message), (message.envelope.empty() ? 0 : Parts::envelope) |
                                        (message.expiry ? Parts::expiry : 0) |
                                        (message.line_aligned ? Parts::line_aligned : 0));
    at = message.expiry ? put(at, *message.expiry) : at;
    at = message.envelope.empty() ? at : put(at, message.envelope);
    at = put(at, body_bytes);
    if (!copy(reinterpret_cast<std::byte*>(at))) {
      return false;
    }
    used_ = at + body_bytes - bytes_.data();
    next_ = position;
    ++next_.number;
    return true;
  }

 private:
  /// Enough for the tags and numbers of any entry.
  static constexpr std::size_t max_fields_bytes = 96;

  static char* put(char* at, std::uint64_t number) noexcept {
    for (; number >= 0x80; number >>= 7) {
      *at++ = static_cast<char>(number | 0x80);
    }
    *at++ = static_cast<char>(number);
    return at;
  }
  static char* put(char* at, Tag tag) noexcept { return put(at, shm::raw(tag)); }
  static char* put(char* at, std::string_view text) noexcept {
    at = put(at, text.size());
    return at + text.copy(at, text.size());
  }
  char* room(std::size_t bytes) {
    if (used_ + bytes > bytes_.size()) [[unlikely]] {
      bytes_.resize(used_ + bytes + used_ / 2 + 4096, boost::container::default_init);
    }
    return bytes_.data() + used_;
  }
  /// Any entry but a message ends a run.
  template <class... Fields>
  void append(const Fields&... fields);
  template <class Options>
  void add_options(const Options& options);

  boost::container::vector<char> bytes_;
  std::size_t used_ = 0;
  /// Of the message that would go on with the last run.
  Position next_;
};

/// Reads the entries of one frame. Anything malformed is `Errc::storage`.
class EntryReader {
 public:
  explicit EntryReader(std::string_view entries) noexcept : rest_(entries) {}

  std::string_view rest() const noexcept { return rest_; }
  bool next_is(Tag tag) const noexcept { return !rest_.empty() && Tag(rest_[0]) == tag; }
  Tag tag();
  /// These read what follows the tag.
  Change change(Tag tag);
  StoredMessage message();
  /// For acks, `turn` is their count.
  Position position();

 private:
  std::uint64_t number();
  std::string_view text();
  template <class Options>
  Options options();

  std::string_view rest_;
};

}  // namespace warren::journal
