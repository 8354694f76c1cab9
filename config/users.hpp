#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "amqp/password.hpp"

namespace warren::config {

/// The one key under a user's heading.
inline constexpr std::string_view password_key = "password_hash";

/// Throws `std::invalid_argument`.
void check_user_name(std::string_view name);

/// Gives a user of the file at `path` this hash or, with none, removes the user. The rest of the
/// file stays as it was written. A file that is missing is made. Returns whether the file had been
/// open to every user of the host, which it no longer is.
bool write_user(const std::string& path, const std::string& name,
                const std::optional<amqp::PasswordHash>& hash);

}  // namespace warren::config
