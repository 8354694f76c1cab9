#pragma once

#include <string>

#include "amqp/codec/frame.hpp"
#include "amqp/options.hpp"

namespace warren::amqp {

/// The largest frame before tuning, and the least that a client may ask for.
inline constexpr std::uint32_t least_frame_max = 8192;
inline constexpr std::uint32_t most_frame_max = 131072;

/// What a client says of itself in `connection.start-ok`.
struct Greeting {
  /// Returns the password.
  std::string read(const ConnectionStartOk& method);

  std::string user;
  /// The name that it gives its connection, if any.
  std::string name;
  bool wants_cancels = false;
  bool wants_blocked = false;
  bool wants_login_failure = false;
};

/// Whether the eight bytes that a client sends first ask for a protocol that is spoken here.
bool is_spoken(std::string_view header);

void put_start(Buffer& out);

ConnectionTune proposal(const Limits& limits);
/// Refuses an answer that asks for more than was proposed.
void check_tuning(const ConnectionTuneOk& answer, const Limits& limits);

}  // namespace warren::amqp
