#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace warren::amqp {

/// What is kept of a password: a random salt, and scrypt of both. Making one, or matching a
/// password against it, takes 32 MiB and about a fifth of a second.
class PasswordHash {
 public:
  /// No password matches it.
  PasswordHash() = default;
  static PasswordHash of(std::string_view password);
  /// Reads what `text` wrote. Throws `std::invalid_argument`, which does not quote the text.
  static PasswordHash parse(std::string_view text);

  std::string text() const;
  bool matches(std::string_view password) const;

  bool operator==(const PasswordHash&) const = default;

 private:
  // Multiples of three bytes need no padding in base 64.
  using Salt = std::array<unsigned char, 18>;
  using Key = std::array<unsigned char, 36>;

  Key key_for(std::string_view password) const;

  Salt salt_{};
  Key key_{};
};

/// The name, and the password, of the user that needs no account.
inline constexpr std::string_view guest = "guest";

using Accounts = std::map<std::string, PasswordHash, std::less<>>;

/// A quick digest of a password, keyed by a secret of this process, for remembering one that has
/// matched.
using Fingerprint = std::array<unsigned char, 32>;
Fingerprint fingerprint_of(std::string_view password);

}  // namespace warren::amqp
