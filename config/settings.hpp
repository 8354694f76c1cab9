#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <warren/broker.hpp>

#include "amqp/password.hpp"
#include "amqp/tls.hpp"
#include "bridge/options.hpp"
#include "net/address.hpp"
#include "web/options.hpp"

namespace warren::config {

struct AmqpSettings {
  std::optional<net::Address> plain;
  std::optional<net::Address> secure;
  amqp::TlsOptions tls;
  /// Whether `plain` may be beyond loopback.
  bool insecure = false;
  std::string virtual_host = "/";
  bool has_guest = true;
  amqp::Limits limits;
  amqp::Accounts users;
};

/// How warrend runs.
struct Settings {
  BrokerOptions broker;
  std::optional<net::Address> http;
  web::Access http_access;
  AmqpSettings amqp;
  std::vector<bridge::Options> bridges;
  bool verbose = false;
};

/// One thing that a flag, a variable and a key of the file can each set.
struct Setting {
  enum class Kind : std::uint8_t {
    text,
    path,    ///< In a file, it is relative to that file.
    list,    ///< Words between commas; in a file, an array too.
    toggle,  ///< "true" or "false"; its flag takes no value.
  };

  const char* name;
  Kind kind;
  const char* placeholder;
  const char* help;
  /// Throws `std::invalid_argument`.
  void (*take)(Settings& settings, std::string_view text);

  /// For "http_admit", "--http-admit" and "WARREN_HTTP_ADMIT".
  std::string flag() const;
  std::string variable() const;

  /// `take`, but a mistake is `Errc::invalid_argument` and names `source`.
  void take_from(std::string_view source, Settings& to, std::string_view value) const;
};

std::span<const Setting> all_settings();

/// Overrides each setting whose variable is set and not empty.
void take_environment(Settings& to);

}  // namespace warren::config
