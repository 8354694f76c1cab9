#pragma once

#include <gtest/gtest.h>

#include <concepts>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <string_view>
#include <warren/error.hpp>

namespace warren {

/// Lets GoogleTest print a code by name.
void PrintTo(Errc code, std::ostream* out);  // NOLINT(readability-identifier-naming)

namespace test {

/// Succeeds if `action` throws an `Error` that has `code` and whose text has each of `words`.
::testing::AssertionResult fails_with(const std::function<void()>& action, Errc code,
                                      std::initializer_list<std::string_view> words);

template <std::convertible_to<std::string_view>... Words>
::testing::AssertionResult fails_with(const std::function<void()>& action, Errc code,
                                      const Words&... words) {
  return fails_with(action, code, {std::string_view(words)...});
}

}  // namespace test
}  // namespace warren

/// EXPECT_ERROR(queue.publish("x"), Errc::full, "jobs", "max_bytes"); the words are optional.
#define EXPECT_ERROR(expression, ...) \
  EXPECT_TRUE(::warren::test::fails_with([&] { static_cast<void>(expression); }, __VA_ARGS__))
