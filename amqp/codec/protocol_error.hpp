#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace warren::amqp {

enum class Reply : std::uint16_t {
  success = 200,
  no_route = 312,
  connection_forced = 320,
  access_refused = 403,
  not_found = 404,
  resource_locked = 405,
  precondition_failed = 406,
  frame_error = 501,
  syntax_error = 502,
  command_invalid = 503,
  channel_error = 504,
  unexpected_frame = 505,
  resource_error = 506,
  not_allowed = 530,
  not_implemented = 540,
  internal_error = 541,
};

/// The reason for closing a channel or a connection. `what()` is the reply text, such as
/// "NOT_FOUND - no queue 'jobs' in vhost '/'", and fits a short string.
class ProtocolError : public std::runtime_error {
 public:
  ProtocolError(Reply code, std::string_view explanation);

  Reply code() const noexcept { return code_; }
  /// Whether it costs the whole connection, wherever it arises.
  bool is_hard() const noexcept {
    return code_ >= Reply::frame_error || code_ == Reply::connection_forced;
  }

 private:
  Reply code_;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Reply code,
                                                   fmt::format_string<const Args&...> format,
                                                   const Args&... args) {
  throw ProtocolError(code, fmt::vformat(format, fmt::make_format_args(args...)));
}

/// The exception that is being handled, as a peer is told of it.
ProtocolError current_error();

}  // namespace warren::amqp
