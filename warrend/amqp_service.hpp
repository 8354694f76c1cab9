#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "amqp/listener.hpp"
#include "amqp/users.hpp"
#include "config/settings.hpp"

namespace warren::program {

/// The AMQP listener as the settings ask for it, with its users.
class AmqpService {
 public:
  /// Takes the ports. Settings that are unsafe or incomplete are `Errc::invalid_argument`.
  AmqpService(const config::AmqpSettings& settings, decltype(BrokerOptions::log) log);

  /// Such as "amqp://127.0.0.1:5672".
  const std::vector<std::string>& urls() const noexcept { return urls_; }

  void start(const std::filesystem::path& dir);
  void replace_users(const amqp::Accounts& accounts) { users_.replace(accounts); }

 private:
  amqp::Users users_;
  std::filesystem::path dir_;
  std::vector<std::string> urls_;
  std::optional<amqp::Listener> listener_;
};

}  // namespace warren::program
