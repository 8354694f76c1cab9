#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <string>
#include <warren/error.hpp>

namespace warren {

namespace detail {
// fmt is compiled once, in fail.cpp, so that programs need no fmt library.
std::string format_text(fmt::string_view format, fmt::format_args args);
[[noreturn]] void throw_error(Errc code, fmt::string_view format, fmt::format_args args);
[[noreturn]] void throw_errno(int error, fmt::string_view format, fmt::format_args args);
}  // namespace detail

/// Write users' text with `{:?}`, which quotes it and escapes control characters.
template <class... Args>
std::string text(fmt::format_string<const Args&...> format, const Args&... args) {
  return detail::format_text(format, fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn, gnu::cold]] void fail(Errc code, fmt::format_string<const Args&...> format,
                                  const Args&... args) {
  detail::throw_error(code, format, fmt::make_format_args(args...));
}

/// Fails with the text of `errno` and, for the usual ones, the remedy.
template <class... Args>
[[noreturn, gnu::cold]] void fail_errno(fmt::format_string<const Args&...> format,
                                        const Args&... args) {
  detail::throw_errno(errno, format, fmt::make_format_args(args...));
}

/// Such as "256 MiB".
std::string size_text(std::uint64_t bytes);
/// Such as "1.5 s".
std::string duration_text(std::chrono::nanoseconds duration);

}  // namespace warren
