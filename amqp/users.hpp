#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "amqp/options.hpp"
#include "amqp/password.hpp"

namespace warren::amqp {

/// Decides who may log in. Any thread may call it.
class Users {
 public:
  Users(const Accounts& accounts, bool has_guest);

  /// Applies to later logins.
  void replace(const Accounts& accounts);

  /// Whether `objection_to` has to hash the password. A guest needs none of that, and nor does a
  /// password that has matched before.
  bool is_slow(const Login& login) const;

  /// Why the login is refused, for the log, or nothing if it is admitted. Its connection must still
  /// be open. `dir` is the broker's directory.
  std::optional<std::string> objection_to(const Login& login,
                                          const std::filesystem::path& dir) const;

 private:
  struct Account {
    PasswordHash hash;
    std::optional<Fingerprint> matched;
  };

  std::optional<std::string> objection_to_password(const Login& login) const;

  bool has_guest_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Account> accounts_;
};

}  // namespace warren::amqp
