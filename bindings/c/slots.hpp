#pragma once

// A handle is a number that passes for a pointer:
//
//   bits 0-23 slot | 24-59 how often the slot has been used | 60-63 kind
//
// Slots are never freed, so any number can be checked, with no lock.

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "errors.hpp"
#include "shm/atomic.hpp"

namespace warren::c {

/// Specialised for each handle, with its `Object`, a `number` from 1 to 15 and its `name`.
template <class Handle>
struct Kind;

[[noreturn, gnu::noinline]] void refuse_handle(std::uint64_t handle, std::uint64_t kind,
                                               const char* name);
[[noreturn, gnu::noinline]] void refuse_more(const char* name);

template <class Handle>
class Slots {
  struct Slot;

 public:
  using Object = typename Kind<Handle>::Object;

  /// Null unless the handle is open.
  static Object* find(const Handle* handle) noexcept {
    const auto bits = reinterpret_cast<std::uint64_t>(handle);
    Slot* const slot = slot_of(bits);
    return slot != nullptr && bits != 0 && slot->open_as == bits ? &*slot->object : nullptr;
  }

  static Object& at(const Handle* handle) {
    Object* const object = find(handle);
    if (object == nullptr) [[unlikely]] {
      refuse_handle(reinterpret_cast<std::uint64_t>(handle), Kind<Handle>::number,
                    Kind<Handle>::name);
    }
    return *object;
  }

  /// A slot that one owner opens again and again, so that closing it is only a store. It may still
  /// be open when it passes to the next owner.
  class Berth {
   public:
    Berth() : slot_(take_from(berths)) {
      if (!slot_->is_berth) {
        slot_->is_berth = true;
      }
    }
    Berth(Berth&& other) noexcept : slot_(std::exchange(other.slot_, nullptr)) {}
    ~Berth() {
      if (slot_ != nullptr) {
        put_in(berths, slot_);
      }
    }

    template <class Argument>
    Handle* open(const Argument& argument) {
      return slot_->open_as == 0 ? open_in(*slot_, argument) : open_elsewhere(argument);
    }

   private:
    template <class Argument>
    [[gnu::noinline]] static Handle* open_elsewhere(const Argument& argument) {
      return Slots::open(argument);
    }

    Slot* slot_;
  };

  template <class... Args>
  static Handle* open(Args&&... args) {
    Slot* slot = std::exchange(spare.slot, nullptr);
    if (slot == nullptr) [[unlikely]] {
      slot = take_from(vacant);
    }
    try {
      return open_in(*slot, std::forward<Args>(args)...);
    } catch (...) {
      put_in(vacant, slot);
      throw;
    }
  }

  /// For an open handle.
  static void close(const Handle* handle) noexcept {
    Slot* const slot = slot_of(reinterpret_cast<std::uint64_t>(handle));
    if (slot->is_berth) {
      slot->object.reset();
      slot->open_as.store(0, shm::release);  // Its owner may be on another thread.
    } else {
      vacate(slot);
    }
  }

 private:
  static constexpr std::uint64_t slot_count = 1 << 24;
  static constexpr std::uint64_t chunk_size = 1 << 10;
  static constexpr std::uint64_t uses_mask = (std::uint64_t{1} << 60) - slot_count;

  struct alignas(64) Slot {
    std::atomic<std::uint64_t> open_as = 0;
    std::uint64_t last = 0;
    Slot* next = nullptr;
    bool is_berth = false;
    std::optional<Object> object;
  };
  /// The slot that this thread closed last, so that a handler's message takes no lock.
  struct Spare {
    Slot* slot = nullptr;
    ~Spare() {
      if (slot != nullptr) {
        put_in(vacant, std::exchange(slot, nullptr));
      }
    }
  };

  template <class... Args>
  static Handle* open_in(Slot& slot, Args&&... args) {
    const std::uint64_t bits = slot.last =
        (slot.last & ~uses_mask) | ((slot.last + slot_count) & uses_mask);
    slot.object.emplace(std::forward<Args>(args)...);
    slot.open_as.store(bits, shm::release);
    return reinterpret_cast<Handle*>(bits);  // NOLINT(performance-no-int-to-ptr)
  }

  [[gnu::noinline]] static void vacate(Slot* slot) noexcept {
    slot->open_as.store(0, shm::release);
    slot->object.reset();
    if (Slot* const other = std::exchange(spare.slot, slot)) {
      put_in(vacant, other);
    }
  }

  static Slot* slot_of(std::uint64_t bits) noexcept {
    Slot* const chunk = chunks[bits % slot_count / chunk_size];
    return chunk != nullptr ? &chunk[bits % chunk_size] : nullptr;
  }

  [[gnu::noinline]] static Slot* take_from(Slot*& list) {
    [[maybe_unused]] static const int across_forks =
        pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    const std::lock_guard lock(mutex);
    if (list != nullptr) {
      return std::exchange(list, list->next);
    }
    if (made == slot_count) {
      refuse_more(Kind<Handle>::name);
    }
    if (made % chunk_size == 0) {
      chunks[made / chunk_size] = new Slot[chunk_size];
    }
    Slot* const slot = slot_of(made);
    slot->last = Kind<Handle>::number << 60 | made++;
    return slot;
  }

  [[gnu::noinline]] static void put_in(Slot*& list, Slot* slot) noexcept {
    const std::lock_guard lock(mutex);
    slot->next = std::exchange(list, slot);
  }

  static inline std::array<std::atomic<Slot*>, slot_count / chunk_size> chunks{};
  static inline thread_local Spare spare;
  static inline std::mutex mutex;
  static inline Slot* vacant = nullptr;
  static inline Slot* berths = nullptr;
  static inline std::uint64_t made = 0;
};

template <class Handle>
auto& at(const Handle* handle) {
  return Slots<Handle>::at(handle);
}

/// The whole of a function that makes a handle.
template <class Handle, class Make>
warren_errc open_into(Handle** place, const Make& make) noexcept {
  return boundary([&] {
    Handle*& handle = result(place);
    handle = Slots<Handle>::open(make());
  });
}

/// The whole of a function that closes one.
template <class Handle>
warren_errc close_handle(const Handle* handle) noexcept {
  return boundary([&] {
    if (handle != nullptr) {
      at(handle);
      Slots<Handle>::close(handle);
    }
  });
}

}  // namespace warren::c
