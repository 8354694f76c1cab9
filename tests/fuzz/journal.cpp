// Writes a journal whose frames check out whatever is in them, and perhaps damages it. Reading and
// replaying it must end with its contents or with an error, and a salvage must always read it.

#include <fstream>

#include "daemon/journal/contents.hpp"
#include "fuzz/rig.hpp"

namespace warren::fuzz {

namespace {

using journal::Contents;
using journal::Tag;

void add_entry(journal::EntryWriter& entries, Input& input) {
  const journal::Position position{shm::QueueId(pick(input, 3)), pick(input, 2), pick(input, 8),
                                   pick(input, 4)};
  const Tag tag = Tag(1 + pick(input, shm::raw(Tag::unbind_exchange)));
  if (tag == Tag::acks) {
    entries.add_acks(position, pick(input, 4));
  } else if (tag == Tag::run || tag == Tag::message) {
    const std::string envelope = input.ConsumeBytesAsString(pick(input, 2) * 12);
    const std::size_t bytes = input.PickValueInArray({0, 1, 40, 2000});
    entries.add(position,
                {envelope, input.ConsumeBool() ? std::optional(position.turn << 62) : std::nullopt,
                 input.ConsumeBool()},
                bytes, [&](std::byte* to) { return std::memset(to, 'x', bytes) != nullptr; });
  } else {
    QueueOptions options{.durable = true, .max_bytes = 4096};
    if (input.ConsumeBool()) {
      options.ttl = std::chrono::seconds(1);
      options.dead_letter = "b";
    }
    const char* name = input.PickValueInArray({"a", "b", "c"});
    const char* other = input.PickValueInArray({"a", "b", "c"});
    const auto type = ExchangeType(pick(input, 4));
    entries.add(
        {tag,
         position.queue,
         name,
         options,
         {other, "a.#", type, input.ConsumeBool() ? R"({"a":1,"x-match":"any"})" : ""},
         {type, {.durable = input.ConsumeBool(), .auto_delete = true, .alternate = other}}});
  }
}

std::string any_journal(Input& input) {
  journal::FileHeader header{journal::magic, journal::format_version, 0, 0x0123'4567'89ab, 1, 0, 0};
  header.checksum = header.sum();
  std::string file(shm::object_bytes(header));
  for (std::size_t frames = pick(input, 5); frames > 0; --frames) {
    journal::EntryWriter writer;
    for (std::size_t left = pick(input, 8); left > 0; --left) {
      add_entry(writer, input);
    }
    std::string entries(writer.frame(0).last(writer.size()).data(), writer.size());
    entries = pick(input, 4) == 3 ? edited(entries, input) : entries;
    journal::FrameHeader frame{header.salt, 0, entries.size(), pick(input, 2) * file.size()};
    frame.checksum = journal::frame_sum(std::string(shm::object_bytes(frame)) + entries,
                                        header.salt, file.size());
    file.append(shm::object_bytes(frame)).append(entries);
    file.resize(shm::round_up(file.size(), journal::frame_alignment));
  }
  switch (pick(input, 4)) {
    case 2:
      return edited(file, input);
    case 3:
      return file.substr(0, pick(input, file.size()));
    default:
      return file;
  }
}

/// The names and messages, unless the journal is refused.
std::optional<std::string> read(const std::string& file, Contents::Damage damage) {
  // A copy with no slack after it, so that the sanitizer sees any overrun.
  const std::vector<char> bytes(file.begin(), file.end());
  std::optional<Contents> contents;
  try {
    contents.emplace(std::string_view(bytes.data(), bytes.size()), "journal", damage);
  } catch (const Error& error) {
    require(error.code() == Errc::version ||
                (error.code() == Errc::storage && damage == Contents::Damage::refuse),
            error.what());
    return std::nullopt;
  }
  std::string all;
  for (const auto& [id, queue] : contents->queues()) {
    all += queue.name;
    queue.for_each_message([&](const journal::StoredMessage& message) {
      all.append(message.envelope).append(message.body);
    });
  }
  return all;
}

void replay(const std::string& file, bool salvage) {
  const test::ScratchDir scratch;
  std::ofstream(scratch.path() / "journal") << file;
  BrokerOptions options = options_in(scratch);
  options.salvage = salvage;
  try {
    const daemon::Daemon replayed(options, require_no_error);
  } catch (const Error& error) {
    require(error.code() != Errc::system && error.code() != Errc::corrupt, error.what());
    return;
  }
  require_sound_journal(scratch);
}

}  // namespace

void run(Input& input) {
  const std::string file = any_journal(input);
  const auto salvaged = read(file, Contents::Damage::skip);
  const auto whole = read(file, Contents::Damage::refuse);
  require(!whole || whole == salvaged, "a salvage changes a sound journal");
  // A replay costs as much as a hundred readings, so libFuzzer may not choose to have more of them.
  if (const std::size_t lot = std::hash<std::string>()(file) % 64; lot < 2) {
    replay(file, lot == 1);
  }
}

}  // namespace warren::fuzz
