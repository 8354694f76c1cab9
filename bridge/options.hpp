#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <warren/options.hpp>

#include "bridge/url.hpp"

namespace warren::bridge {

/// Starts the names of the queues that bridges make for themselves, here and on the far broker.
inline constexpr std::string_view queue_prefix = "warren.bridge.";

/// One bridge. `all_settings` says what each member means.
struct Options {
  using Name = std::optional<std::string>;

  std::string name;
  Name queue, exchange;
  std::optional<ExchangeType> type;
  std::vector<std::string> patterns;
  std::optional<Url> to, from;
  Name to_exchange, to_key, from_queue, from_exchange, key;
  std::string password_file, password_env;
  std::string tls_ca, tls_cert, tls_key;
  std::string site;
  std::size_t window = 16384;
  std::chrono::seconds heartbeat{10};
  bool shared = false;
  bool drop_unroutable = false;
  bool no_replies = false;

  /// Whether the queue on the far broker is to be bound to an exchange there.
  bool subscribes() const noexcept { return from && (from_exchange || (exchange && !from_queue)); }

  /// Gives it a name if it has none. If the members do not go together, it throws
  /// `std::invalid_argument`.
  void complete();
};

/// One thing that a flag of `warren bridge` and a key under [bridges.NAME] can each set.
struct Setting {
  enum class Kind : std::uint8_t {
    text,
    path,    ///< In a file, it is relative to that file.
    list,    ///< It is taken once for each word.
    toggle,  ///< "true" or "false"; its flag takes no value.
  };

  const char* name;
  Kind kind;
  const char* placeholder;
  const char* help;
  /// Throws `std::invalid_argument`.
  void (*take)(Options& options, const std::string& word);
};

std::span<const Setting> all_settings();

}  // namespace warren::bridge
