#include "daemon/journal/contents.hpp"

#include <algorithm>

#include "shm/directory.hpp"
#include "shm/fail.hpp"
#include "shm/processor.hpp"

namespace warren::journal {

namespace {

/// Zeros stand for what is past the end.
template <class T>
T read_at(std::string_view file, std::uint64_t offset) {
  T value{};
  file.substr(std::min<std::uint64_t>(offset, file.size()))
      .copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

[[noreturn]] void fail_damaged(const std::string& path, std::uint64_t offset) {
  fail(Errc::storage,
       "the journal {:?} is damaged at offset {}, and is left as it is; restore it from a backup, "
       "or start with what can be read of it: `warrend --salvage`",
       path, offset);
}

}  // namespace

void StoredQueue::for_each_message(const std::function<void(const StoredMessage&)>& visit) const {
  static const std::map<std::uint64_t, std::uint64_t> none;
  for (const Run& run : runs) {
    const auto lane = acked.find(run.first.lane);
    const auto& ranges = lane != acked.end() ? lane->second : none;
    std::uint64_t number = run.first.number;
    auto range = ranges.upper_bound(number);
    range = range != ranges.begin() ? std::prev(range) : range;
    for (EntryReader entries(run.messages); !entries.rest().empty(); ++number) {
      entries.tag();
      const StoredMessage message = entries.message();
      while (range != ranges.end() && range->second <= number) {
        ++range;
      }
      if (range == ranges.end() || number < range->first) {
        visit(message);
      }
    }
  }
}

std::optional<std::uint64_t> Contents::writer_of(std::string_view file, const std::string& path,
                                                 Damage damage) {
  const auto header = read_at<FileHeader>(file, 0);
  // A header that checks out with the present version is one whose version was damaged.
  FileHeader present = header;
  present.version = format_version;
  if (header.magic == magic && header.version > format_version) {
    if (damage == Damage::refuse || present.sum() != header.checksum) {
      fail(Errc::version,
           "the journal {:?} has format version {}, and this daemon reads up to version {}; it is "
           "left as it is; run the newer warrend",
           path, header.version, format_version);
    }
  } else if (header.magic == magic && header.checksum == header.sum()) {
    return header.instance;
  }
  if (damage == Damage::refuse) {
    fail_damaged(path, 0);
  }
  return std::nullopt;
}

Contents::Contents(std::string_view file, std::string path, Damage damage)
    : file_(file), path_(std::move(path)), damage_(damage) {
  auto header = read_at<FileHeader>(file, 0);
  if (!writer_of(file, path_, damage)) {
    skip(0, sizeof(FileHeader));
    // A salt is the first word of every frame, and a frame checks out only with its own.
    header = {};
    for (std::uint64_t at = sizeof header; at < file.size() && header.salt == 0;
         at += frame_alignment) {
      salt_ = read_at<std::uint64_t>(file, at);
      header.salt = read_at<FrameHeader>(file, at).synced <= at && frame_at(at) ? salt_ : 0;
    }
  }
  salt_ = header.salt;
  std::uint64_t synced = header.synced;
  for (std::uint64_t offset = sizeof header;;) {
    std::optional<Frame> frame = frame_at(offset);
    if (!frame) {
      synced = offset < synced ? synced : synced_after(offset);
      if (offset >= synced) {
        break;
      }
      frame = frame_after(offset);
      skip(offset, frame ? frame->offset : synced);
      if (!frame) {
        break;
      }
    }
    try {
      apply(EntryReader(frame->entries));
    } catch (const Error&) {
      skip(frame->offset, frame->end);
    }
    offset = frame->end;
  }
  for (auto& [id, queue] : queues_) {
    // Messages of one turn are of one lane, and in order already.
    std::ranges::stable_sort(queue.runs, {}, [](const auto& run) { return run.first.turn; });
  }
}

std::optional<Contents::Frame> Contents::frame_at(std::uint64_t offset) const {
  const auto header = read_at<FrameHeader>(file_, offset);
  if (salt_ == 0 || header.salt != salt_ || offset + sizeof header > file_.size() ||
      header.entry_bytes > file_.size() - offset - sizeof header) {
    return std::nullopt;
  }
  const std::string_view frame = file_.substr(offset, sizeof header + header.entry_bytes);
  if (frame_sum(frame, salt_, offset) != header.checksum) {
    return std::nullopt;
  }
  return Frame{offset, shm::round_up(offset + frame.size(), frame_alignment), header.synced,
               frame.substr(sizeof header)};
}

std::optional<Contents::Frame> Contents::frame_after(std::uint64_t offset) const {
  while (salt_ != 0 && (offset = file_.find(shm::object_bytes(salt_), offset + 1)) != file_.npos) {
    if (auto frame = frame_at(offset)) {
      return frame;
    }
  }
  return std::nullopt;
}

std::uint64_t Contents::synced_after(std::uint64_t offset) const {
  std::uint64_t synced = 0;
  for (auto frame = frame_after(offset); frame; frame = frame_after(frame->end - 1)) {
    synced = std::max(synced, frame->synced);
  }
  return synced;
}

void Contents::skip(std::uint64_t from, std::uint64_t to) {
  if (damage_ == Damage::refuse) {
    fail_damaged(path_, from);
  }
  skipped_.emplace_back(from, to);
}

StoredQueue* Contents::find(shm::QueueId id) {
  if (!queues_.contains(id) && !removed_.contains(id) && !skipped_.empty()) {
    // Its declaration is lost.
    apply(Change{Tag::declare, id, text("salvaged-{}", raw(id)), {.durable = true}});
  }
  const auto queue = queues_.find(id);
  return queue != queues_.end() ? &queue->second : nullptr;
}

void Contents::apply(Change change) {
  const auto remove = [&](shm::QueueId id) {
    if (const auto queue = queues_.extract(id)) {
      ids_.erase(queue.mapped().name);
    }
    removed_.insert(id);
  };
  if (change.is_of_exchange()) {
    exchanges_.apply(change);
  } else if (change.tag == Tag::declare) {
    // A removal comes at the end of its sweep, and so may follow the next use of its name.
    if (const auto old = ids_.find(change.name); old != ids_.end() && old->second != change.queue) {
      remove(old->second);
    }
    StoredQueue& queue = queues_[change.queue];
    ids_.erase(queue.name);
    ids_[change.name] = change.queue;
    queue.name = std::move(change.name);
    queue.options = std::move(change.options);
  } else if (change.tag == Tag::remove) {
    remove(change.queue);
  } else if (StoredQueue* queue = find(change.queue)) {
    queue->bindings.apply(change.tag == Tag::bind, change.binding);
  }
}

void Contents::apply(EntryReader entries) {
  while (!entries.rest().empty()) {
    const Tag tag = entries.tag();
    if (tag == Tag::run) {
      const Position first = entries.position();
      std::string_view messages = entries.rest();
      while (entries.next_is(Tag::message)) {
        entries.tag();
        entries.message();
      }
      messages.remove_suffix(entries.rest().size());
      if (StoredQueue* queue = find(first.queue)) {
        queue->runs.push_back({first, messages});
      }
    } else if (tag == Tag::acks) {
      const auto [id, lane, first, count] = entries.position();
      if (StoredQueue* queue = find(id)) {
        auto& ranges = queue->acked[lane];
        ranges.emplace_hint(ranges.end(), first, first + count);
      }
    } else if (tag == Tag::message) {
      fail(Errc::storage, "a message is outside any run");
    } else {
      apply(entries.change(tag));
    }
  }
}

}  // namespace warren::journal
