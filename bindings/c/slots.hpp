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

namespace warren::c {

/// Specialised for each handle, with its `Object`, a `number` from 1 to 15 and its `name`.
template <class Handle>
struct Kind;

[[noreturn, gnu::noinline]] void refuse_handle(std::uint64_t handle, std::uint64_t kind,
                                               const char* name);
[[noreturn, gnu::noinline]] void refuse_more(const char* name);

template <class Handle>
class Slots {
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

  template <class... Args>
  static Handle* open(Args&&... args) {
    Slot* slot = std::exchange(spare.slot, nullptr);
    if (slot == nullptr) [[unlikely]] {
      slot = take_vacant();
    }
    const std::uint64_t bits = slot->last =
        (slot->last & ~uses_mask) | ((slot->last + slot_count) & uses_mask);
    try {
      slot->object.emplace(std::forward<Args>(args)...);
    } catch (...) {
      vacate(slot);
      throw;
    }
    slot->open_as = bits;
    return reinterpret_cast<Handle*>(bits);  // NOLINT(performance-no-int-to-ptr)
  }

  /// For an open handle.
  static void close(const Handle* handle) noexcept {
    Slot* const slot = slot_of(reinterpret_cast<std::uint64_t>(handle));
    slot->open_as = 0;
    slot->object.reset();
    if (Spare& own = spare; own.slot == nullptr && own.is_looked_after) [[likely]] {
      own.slot = slot;
    } else {
      look_after_spare();
      vacate(slot);
    }
  }

 private:
  static constexpr std::uint64_t slot_count = 1 << 24;
  static constexpr std::uint64_t chunk_size = 1 << 10;
  static constexpr std::uint64_t uses_mask = (std::uint64_t{1} << 60) - slot_count;

  struct alignas(64) Slot {
    std::uint64_t open_as = 0;
    std::uint64_t last = 0;
    Slot* next_vacant = nullptr;
    std::optional<Object> object;
  };
  /// The slot that this thread closed last, so that a message takes no lock.
  struct Spare {
    Slot* slot;
    bool is_looked_after;
  };

  /// Has the spare vacated when the thread ends. A destructor of its own would slow every use.
  [[gnu::noinline]] static void look_after_spare() noexcept {
    static thread_local const struct Keeper {
      Keeper() { spare.is_looked_after = true; }
      ~Keeper() {
        if (Slot* const slot = std::exchange(spare, {}).slot) {
          vacate(slot);
        }
      }
    } keeper;
  }

  static Slot* slot_of(std::uint64_t bits) noexcept {
    Slot* const chunk = chunks[bits % slot_count / chunk_size];
    return chunk != nullptr ? &chunk[bits % chunk_size] : nullptr;
  }

  [[gnu::noinline]] static Slot* take_vacant() {
    [[maybe_unused]] static const int across_forks =
        pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    const std::lock_guard lock(mutex);
    if (vacant != nullptr) {
      return std::exchange(vacant, vacant->next_vacant);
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

  [[gnu::noinline]] static void vacate(Slot* slot) noexcept {
    const std::lock_guard lock(mutex);
    slot->next_vacant = std::exchange(vacant, slot);
  }

  static inline std::array<std::atomic<Slot*>, slot_count / chunk_size> chunks{};
  static inline thread_local constinit Spare spare{};
  static inline std::mutex mutex;
  static inline Slot* vacant = nullptr;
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
