#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/address.hpp"

namespace warren::bridge {

/// amqp[s]://[USER[:PASSWORD]@]HOST[:PORT][/VHOST], with its percent escapes undone.
struct Url {
  bool is_secure = false;
  std::optional<std::string> user{};
  std::optional<std::string> password{};
  net::Address address{};
  std::string virtual_host = "/";

  /// Throws `std::invalid_argument`, which quotes nothing: any part of a bad URL may be a password.
  static Url parse(std::string_view text);

  /// For people, and so without the password.
  std::string shown() const;
};

/// Overwrites the password of a URL anywhere in a word of the command line, which others can list.
void hide_password(char* word) noexcept;

}  // namespace warren::bridge
