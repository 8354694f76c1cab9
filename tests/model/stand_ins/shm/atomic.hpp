#pragma once

// Takes the place of shm/atomic.hpp, with the same layout, and sends every access to the checker.

#include <atomic>
#include <cstdint>

#include "model/memory.hpp"

namespace warren::shm {

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;

template <class T>
class Atomic {
 public:
  using Order = std::memory_order;
  using Site = model::Site;

  constexpr Atomic(T value = {}) noexcept : value_(value) {}
  Atomic(Atomic&&) = delete;

  T load(Order order, Site site = Site::current()) const noexcept {
    return static_cast<T>(model::load(word(), order, site));
  }
  void store(T value, Order order, Site site = Site::current()) noexcept {
    model::preempt();
    model::store(word(), static_cast<std::uint64_t>(value), order, site);
  }
  bool compare_exchange_strong(T& expected, T desired, Order success, Order failure,
                               Site site = Site::current()) noexcept {
    model::preempt();
    if (value_ != expected) {
      if (model::overtakes(word(), static_cast<std::uint64_t>(expected), success, site)) {
        return true;
      }
      expected = static_cast<T>(model::load_latest(word(), failure, site));
      return false;
    }
    model::replace(word(), static_cast<std::uint64_t>(desired), success, site);
    return true;
  }
  bool compare_exchange_weak(T& expected, T desired, Order success, Order failure,
                             Site site = Site::current()) noexcept {
    return compare_exchange_strong(expected, desired, success, failure, site);
  }
  T exchange(T value, Order order, Site site = Site::current()) noexcept {
    return update([=](T) { return value; }, order, site);
  }
  T fetch_add(T amount, Order order, Site site = Site::current()) noexcept {
    return update([=](T old) { return old + amount; }, order, site);
  }
  T fetch_sub(T amount, Order order, Site site = Site::current()) noexcept {
    return update([=](T old) { return old - amount; }, order, site);
  }
  T fetch_or(T mask, Order order, Site site = Site::current()) noexcept {
    return update([=](T old) { return old | mask; }, order, site);
  }
  T fetch_and(T mask, Order order, Site site = Site::current()) noexcept {
    return update([=](T old) { return old & mask; }, order, site);
  }

  model::Word word() const noexcept { return {const_cast<T*>(&value_), sizeof(T)}; }

 private:
  template <class Change>
  T update(const Change& change, Order order, Site site) noexcept {
    model::preempt();
    const T old = value_;
    model::replace(word(), static_cast<std::uint64_t>(change(old)), order, site);
    return old;
  }

  /// The latest in modification order. The checker keeps the older ones.
  T value_;
};

inline void full_fence(model::Site site = model::Site::current()) noexcept {
  model::fence(model::Fence::full, site);
}

inline void compiler_fence(model::Site site = model::Site::current()) noexcept {
  model::fence(model::Fence::light, site);
}

}  // namespace warren::shm
