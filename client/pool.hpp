#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "shm/atomic.hpp"
#include "shm/processor.hpp"

namespace warren::detail {

/// Lends out objects that are for one thread at a time. The first thread to come has one to itself,
/// which costs it no locked instruction. The others share the rest, and make more as they collide.
template <class T>
class Pool {
 public:
  /// Calls `use` with an object, which `make` returns as a unique_ptr if a new one is needed. `use`
  /// may not come back here.
  template <class Make, class Use>
  decltype(auto) with(const Make& make, const Use& use) {
    if (home_.load() == shm::this_thread()) [[likely]] {
      return use(*own_);
    }
    return with_shared(make, use);
  }

 private:
  template <class Make, class Use>
  [[gnu::noinline]] decltype(auto) with_shared(const Make& make, const Use& use) {
    if (!busy_.exchange(true)) {
      const std::unique_ptr<std::atomic<bool>, ClearFlag> lent(&busy_);
      if (!own_) {
        own_ = make();
        home_ = shm::this_thread();
        return use(*own_);
      }
      if (!first_) {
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

  struct ClearFlag {
    void operator()(std::atomic<bool>* flag) const noexcept { flag->store(false, shm::release); }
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

  std::atomic<const void*> home_ = nullptr;
  std::unique_ptr<T> own_;
  std::atomic<bool> busy_ = false;
  std::unique_ptr<T> first_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> spares_;
};

}  // namespace warren::detail
