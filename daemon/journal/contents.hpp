#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/journal/entries.hpp"
#include "daemon/journal/stored_exchanges.hpp"

namespace warren::journal {

/// What a journal says of one queue. It views the journal's bytes.
struct StoredQueue {
  struct Run {
    Position first;
    std::string_view messages;
  };

  std::string name;
  QueueOptions options;
  StoredBindings bindings;
  std::vector<Run> runs;
  /// For each lane, from the first number of a range of acked messages to its end.
  std::map<std::uint64_t, std::map<std::uint64_t, std::uint64_t>> acked;

  /// Visits those that are not acked, in the queue's order.
  void for_each_message(const std::function<void(const StoredMessage&)>& visit) const;
};

/// Reads the bytes of a journal. Its errors are `Errc::storage`, or `Errc::version` for a newer
/// one.
class Contents {
 public:
  enum class Damage : bool { refuse, skip };

  /// The instance of the broker that wrote the file. Empty if the header is damaged and that is
  /// to be skipped.
  static std::optional<std::uint64_t> writer_of(std::string_view file, const std::string& path,
                                                Damage damage);

  /// A torn tail is no damage: nobody was told that it was on disk.
  Contents(std::string_view file, std::string path, Damage damage);

  const std::map<shm::QueueId, StoredQueue>& queues() const noexcept { return queues_; }
  const StoredExchanges& exchanges() const noexcept { return exchanges_; }
  /// The offsets at which each skipped part starts and ends.
  const std::vector<std::pair<std::uint64_t, std::uint64_t>>& skipped() const noexcept {
    return skipped_;
  }

 private:
  struct Frame {
    std::uint64_t offset;
    std::uint64_t end;
    std::uint64_t synced;
    std::string_view entries;
  };

  std::optional<Frame> frame_at(std::uint64_t offset) const;
  std::optional<Frame> frame_after(std::uint64_t offset) const;
  std::uint64_t synced_after(std::uint64_t offset) const;
  void skip(std::uint64_t from, std::uint64_t to);
  void apply(EntryReader entries);
  void apply(Change change);
  StoredQueue* find(shm::QueueId id);

  std::string_view file_;
  std::string path_;
  Damage damage_;
  std::uint64_t salt_ = 0;
  std::map<shm::QueueId, StoredQueue> queues_;
  std::map<std::string, shm::QueueId> ids_;
  std::set<shm::QueueId> removed_;
  StoredExchanges exchanges_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> skipped_;
};

}  // namespace warren::journal
