#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace warren::detail {

/// Lends out objects that are for one thread at a time, making more as threads collide. Without a
/// collision that costs one atomic exchange.
template <class T>
class Pool {
 public:
  /// Calls `use` with an object, which `make` returns as a unique_ptr if a new one is needed.
  template <class Make, class Use>
  decltype(auto) with(const Make& make, const Use& use) {
    if (!busy_.exchange(true, std::memory_order_acquire)) [[likely]] {
      const std::unique_ptr<std::atomic<bool>, ClearFlag> lent(&busy_);
      if (!first_) [[unlikely]] {
        first_ = make();
      }
      return use(*first_);
    }
    std::unique_ptr<T, PutBack> spare(take_spare(), PutBack{this});
    if (!spare) {
      spare.reset(make().release());
    }
    return use(*spare);
  }

 private:
  struct ClearFlag {
    void operator()(std::atomic<bool>* flag) const noexcept {
      flag->store(false, std::memory_order_release);
    }
  };
  struct PutBack {
    Pool* pool;
    void operator()(T* spare) const {
      const std::lock_guard lock(pool->mutex_);
      pool->spares_.emplace_back(spare);
    }
  };

  T* take_spare() {
    const std::lock_guard lock(mutex_);
    if (spares_.empty()) {
      return nullptr;
    }
    T* spare = spares_.back().release();
    spares_.pop_back();
    return spare;
  }

  std::atomic<bool> busy_ = false;
  std::unique_ptr<T> first_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> spares_;
};

}  // namespace warren::detail
