#include "support/fails_with.hpp"

#include <ostream>

namespace warren {

void PrintTo(Errc code, std::ostream* out) { *out << to_string(code); }

::testing::AssertionResult test::fails_with(const std::function<void()>& action, Errc code,
                                            std::initializer_list<std::string_view> words) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view what = error.what();
    if (error.code() != code) {
      return ::testing::AssertionFailure()
             << "threw " << to_string(error.code()) << ", not " << to_string(code) << ": " << what;
    }
    for (const auto word : words) {
      if (what.find(word) == std::string_view::npos) {
        return ::testing::AssertionFailure() << '"' << word << "\" is missing from: " << what;
      }
    }
    return ::testing::AssertionSuccess() << "threw " << what;
  }
  return ::testing::AssertionFailure() << "threw nothing, not " << to_string(code);
}

}  // namespace warren
