#pragma once

#include <warren/warren.h>

#include <string_view>
#include <type_traits>
#include <warren/error.hpp>

namespace warren::c {

/// Sets this thread's message, and returns the code.
[[gnu::noinline]] warren_errc report(warren_errc code, std::string_view message) noexcept;
[[gnu::noinline]] warren_errc report(const Error& error) noexcept;
[[gnu::noinline]] warren_errc report_current_exception() noexcept;

[[noreturn, gnu::noinline]] void refuse_null(const char* what);

template <class Pointer>
Pointer required(Pointer pointer, const char* what) {
  if (pointer == nullptr) [[unlikely]] {
    refuse_null(what);
  }
  return pointer;
}

/// The whole of a C function. `body` returns a code or nothing.
template <class Body>
warren_errc boundary(const Body& body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return WARREN_OK;
    } else {
      return body();
    }
  } catch (...) {
    return report_current_exception();
  }
}

/// Where a new handle goes. It is null until then.
template <class Handle>
Handle*& result(Handle** place) {
  return *required(place, "the place for the new handle") = nullptr;
}

/// For a result that the caller need not want.
template <class T>
void offer(T* place, std::type_identity_t<T> value) noexcept {
  if (place != nullptr) {
    *place = value;
  }
}

}  // namespace warren::c
