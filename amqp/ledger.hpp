#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <iterator>
#include <vector>

namespace warren::amqp {

/// A channel's unsettled deliveries, in the order of their tags. An `Entry` has a `tag`, and a
/// `delivery` that is empty once it is moved from. Such gaps are closed before they are the
/// majority, so one message that is never settled holds no memory for those after it.
template <class Entry>
class Ledger {
 public:
  bool empty() const noexcept { return entries_.empty(); }
  const Entry& oldest() const { return entries_.front(); }
  /// With the gaps.
  const std::deque<Entry>& entries() const noexcept { return entries_; }

  /// Its tag is above all others.
  void add(Entry&& entry) { entries_.push_back(std::move(entry)); }

  /// Moves the entry with that tag to `taken`, with `multiple` after all earlier ones, and with a
  /// tag of 0 as well every entry. False if there is no such tag.
  bool take(std::uint64_t tag, bool multiple, std::vector<Entry>& taken) {
    auto end = entries_.end();
    if (tag != 0 || !multiple) {
      end = !empty() && oldest().tag == tag
                ? entries_.begin()
                : std::ranges::lower_bound(entries_, tag, {}, &Entry::tag);
      if (end == entries_.end() || end->tag != tag || !end->delivery) {
        return false;
      }
      ++end;
    }
    for (auto entry = multiple ? entries_.begin() : std::prev(end); entry != end; ++entry) {
      if (entry->delivery) {
        taken.push_back(std::move(*entry));
        ++gaps_;
      }
    }
    for (; !empty() && !oldest().delivery; --gaps_) {
      entries_.pop_front();
    }
    if (gaps_ > entries_.size() / 2) {
      std::erase_if(entries_, [](const Entry& entry) { return !entry.delivery; });
      gaps_ = 0;
    }
    return true;
  }

  /// Undoes `take`.
  void restore(std::vector<Entry> entries) {
    take(0, true, entries);
    std::ranges::sort(entries, {}, &Entry::tag);
    std::ranges::move(entries, std::back_inserter(entries_));
  }

 private:
  std::deque<Entry> entries_;
  std::size_t gaps_ = 0;
};

}  // namespace warren::amqp
