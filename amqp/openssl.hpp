#pragma once

#include <fmt/core.h>
#include <openssl/err.h>

#include <string>
#include <string_view>
#include <system_error>
#include <warren/error.hpp>

namespace warren::amqp {

/// The first cause of this thread's last OpenSSL failure, which is then forgotten.
inline std::string take_openssl_error() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) {
    return std::generic_category().message(ERR_GET_REASON(error));
  }
  const char* const reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "no cause given";
}

inline void expect_openssl(bool succeeded, std::string_view action) {
  if (!succeeded) {
    throw Error(Errc::system, fmt::format("OpenSSL cannot {}: {}", action, take_openssl_error()));
  }
}

}  // namespace warren::amqp
