#include "durable/journal_bytes.hpp"

#include <cstring>
#include <stdexcept>

#include "daemon/journal/contents.hpp"

namespace warren::test {
namespace {

constexpr std::size_t file_header_bytes = 48;
constexpr std::size_t frame_header_bytes = 32;

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

}  // namespace

std::vector<FrameSpan> frames_of(std::string_view journal) {
  std::vector<FrameSpan> frames;
  for (std::size_t at = file_header_bytes;
       at + frame_header_bytes <= journal.size() && word_at(journal, at) == word_at(journal, 16);
       at = (frames.back().end + 7) / 8 * 8) {
    frames.push_back({at, at + frame_header_bytes + word_at(journal, at + 16)});
  }
  return frames;
}

FrameSpan frame_with(std::string_view journal, std::string_view text) {
  const std::size_t offset = journal.find(text);
  for (const FrameSpan& frame : frames_of(journal)) {
    if (offset < frame.end) {
      return frame;
    }
  }
  throw std::runtime_error("no frame has " + std::string(text));
}

Texts stored_bodies(std::string_view journal, std::string_view queue) {
  Texts bodies;
  if (journal.empty()) {
    return bodies;
  }
  const journal::Contents contents(journal, "journal", journal::Contents::Damage::refuse);
  for (const auto& [id, stored] : contents.queues()) {
    if (stored.name == queue) {
      stored.for_each_message(
          [&](const journal::StoredMessage& message) { bodies.emplace_back(message.body); });
    }
  }
  return bodies;
}

bool comes_to_rest(const Host& host) {
  return eventually([&] {
    const auto frames = frames_of(host.synced_journal());
    return frames.size() > 1 && frames.back().end - frames.back().start == frame_header_bytes;
  });
}

}  // namespace warren::test
