#pragma once

// A forked child inherits its parent's handles, but neither its seat nor its threads. So it may not
// use them, and destroying them must change nothing.

#include <cstdint>
#include <memory>
#include <utility>
#include <warren/delivery.hpp>

namespace warren::detail {

[[noreturn, gnu::noinline]] void fail_inherited();
/// For a handle that is empty because it was moved from, or never made.
[[noreturn, gnu::noinline]] void fail_empty(const char* type);

/// Keeps an inherited object reachable, and so no leak, for the rest of the process.
void entomb(const void* object) noexcept;

/// The base of whatever belongs to the process that made it.
class ForkBound {
 public:
  ForkBound() noexcept;

  bool inherited() const noexcept { return born_ != forks; }
  std::uint32_t born() const noexcept { return born_; }

 private:
  std::uint32_t born_;
};

struct DeleteUnlessInherited {
  template <class T>
  void operator()(T* object) const noexcept {
    if (object != nullptr && object->inherited()) {
      entomb(object);
    } else {
      delete object;
    }
  }
};

template <class T, class... Args>
std::shared_ptr<T> make_fork_bound(Args&&... args) {
  return {new T(std::forward<Args>(args)...), DeleteUnlessInherited()};
}

/// The object behind a public handle of this `type`.
template <class Pointer>
auto& usable(const Pointer& object, const char* type) {
  if (!object) [[unlikely]] {
    fail_empty(type);
  }
  if (object->inherited()) [[unlikely]] {
    fail_inherited();
  }
  return *object;
}

}  // namespace warren::detail
