#include "amqp/users.hpp"

#include <fmt/core.h>

#include "amqp/login.hpp"
#include "net/admission.hpp"
#include "text/display.hpp"

namespace warren::amqp {
namespace {

constexpr const char* wrong_password = "the password is wrong";
constexpr std::string_view use_an_account = "log in as a user made with `warren user add`";

/// Anyone on the host can reach a port, and everyone knows this password. So the kernel says whose
/// process it is, and the directory decides as it does for native clients.
std::optional<std::string> objection_to_guest(const Login& login,
                                              const std::filesystem::path& dir) {
  if (login.password != guest) {
    return wrong_password;
  }
  const auto user = net::user_at_far_end(*login.local.data(), *login.remote.data());
  if (!user) {
    return fmt::format("guest is only for processes of this host; {}", use_an_account);
  }
  if (!net::admits(dir, *user)) {
    return fmt::format(
        "the broker's directory does not admit user {}; add that user to the broker's --group, or "
        "{}",
        *user, use_an_account);
  }
  return {};
}

}  // namespace

Users::Users(const Accounts& accounts, bool has_guest) : has_guest_(has_guest) {
  replace(accounts);
}

void Users::replace(const Accounts& accounts) {
  const std::lock_guard lock(mutex_);
  accounts_.clear();
  for (const auto& [name, hash] : accounts) {
    accounts_[name].hash = hash;
  }
}

bool Users::is_slow(const Login& login) const {
  if (login.user == guest) {
    return false;
  }
  const Fingerprint offered = fingerprint_of(login.password);
  const std::lock_guard lock(mutex_);
  const auto found = accounts_.find(login.user);
  return found == accounts_.end() || found->second.matched != offered;
}

std::optional<std::string> Users::objection_to(const Login& login,
                                               const std::filesystem::path& dir) const {
  std::optional<std::string> objection;
  try {
    if (login.user == guest) {
      objection = has_guest_ ? objection_to_guest(login, dir)
                             : fmt::format("amqp_guest is \"nobody\"; {}", use_an_account);
    } else if (is_slow(login)) {
      objection = objection_to_password(login);
    }
  } catch (const std::exception& error) {
    objection = error.what();
  }
  if (objection) {
    return fmt::format("as {}, {}", in_quotes(login.user.substr(0, 255)), *objection);
  }
  return {};
}

std::optional<std::string> Users::objection_to_password(const Login& login) const {
  std::unique_lock lock(mutex_);
  auto found = accounts_.find(login.user);
  // An unknown user takes as long as a known one, so that the time does not tell which exist.
  const PasswordHash hash = found == accounts_.end() ? PasswordHash() : found->second.hash;
  lock.unlock();
  const bool matches = hash.matches(login.password);
  lock.lock();
  found = accounts_.find(login.user);
  if (found == accounts_.end()) {
    return "there is no such user; make one with `warren user add`, then send warrend SIGHUP";
  }
  if (!matches || found->second.hash != hash) {
    return wrong_password;
  }
  found->second.matched = fingerprint_of(login.password);
  return {};
}

}  // namespace warren::amqp
