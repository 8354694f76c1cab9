#include "errors.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <warren/client.hpp>

namespace warren::c {

namespace {

static_assert(WARREN_STORAGE == static_cast<int>(Errc::storage));

/// An array, so that reporting never allocates and works in a thread's or the process's last steps.
thread_local std::array<char, 4096> last_message;

}  // namespace

warren_errc report(warren_errc code, std::string_view message) noexcept {
  const std::size_t size = std::min(message.size(), last_message.size() - 1);
  std::memmove(last_message.data(), message.data(), size);  // It may be the last one.
  last_message[size] = '\0';
  return code;
}

warren_errc report(const Error& error) noexcept {
  return report(static_cast<warren_errc>(error.code()), error.what());
}

warren_errc report_current_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(error);
  } catch (const std::exception& error) {
    return report(WARREN_SYSTEM, error.what());
  } catch (...) {
    return report(WARREN_SYSTEM, "a callback threw something that is not a std::exception");
  }
}

void refuse_null(const char* what) {
  throw Error(Errc::invalid_argument, std::string(what) + " is a null pointer");
}

}  // namespace warren::c

const char* warren_version() { return warren::version().data(); }

const char* warren_error_message() { return warren::c::last_message.data(); }

const char* warren_errc_name(warren_errc code) {
  const auto number = std::min(static_cast<unsigned>(code), 255U);
  return number == WARREN_STOPPED ? "stopped" : to_string(static_cast<warren::Errc>(number)).data();
}

warren_errc warren_fail(const char* reason) {
  return warren::c::report(WARREN_HANDLER, reason != nullptr ? reason : "");
}
