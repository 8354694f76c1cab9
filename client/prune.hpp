#pragma once

#include <cstddef>

namespace warren::detail {

/// Bounds a cache of mapped queues, at a constant cost for each entry added.
class Pruner {
 public:
  explicit Pruner(std::size_t max_entries) noexcept : max_entries_(max_entries) {}

  /// Erases what `is_stale`, each time the cache has doubled; and everything past the bound.
  template <class Map, class IsStale>
  void operator()(Map& cache, const IsStale& is_stale) {
    if (cache.size() >= max_entries_) {
      cache.clear();
    } else if (cache.size() > 2 * survivors_) {
      erase_if(cache, [&](const auto& entry) { return is_stale(entry.second); });
    } else {
      return;
    }
    survivors_ = cache.size();
  }

 private:
  std::size_t max_entries_;
  std::size_t survivors_ = 0;
};

}  // namespace warren::detail
