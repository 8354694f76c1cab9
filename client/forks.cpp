#include "client/forks.hpp"

#include <pthread.h>

#include <atomic>
#include <new>

#include "shm/fail.hpp"

namespace warren::detail {

std::uint32_t forks = 0;

ForkBound::ForkBound() noexcept : born_(forks) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

void entomb(const void* object) noexcept {
  struct Tomb {
    const void* object;
    Tomb* next;
  };
  static std::atomic<Tomb*> tombs;
  if (auto* tomb = new (std::nothrow) Tomb{object, nullptr}) {
    tomb->next = tombs.exchange(tomb);
  }
}

void fail_inherited() {
  fail(Errc::invalid_state,
       "this handle was inherited through fork and belongs to the parent; call warren::connect in "
       "the child");
}

void fail_empty(const char* type) {
  fail(Errc::invalid_state, "this {} is empty: it was moved from, used up or never made", type);
}

}  // namespace warren::detail
