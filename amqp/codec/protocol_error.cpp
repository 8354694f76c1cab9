#include "amqp/codec/protocol_error.hpp"

#include <warren/error.hpp>

#include "amqp/codec/wire.hpp"

namespace warren::amqp {

namespace {

std::string_view name_of(Reply code) {
  switch (code) {
    case Reply::success:
      return "REPLY_SUCCESS";
    case Reply::no_route:
      return "NO_ROUTE";
    case Reply::connection_forced:
      return "CONNECTION_FORCED";
    case Reply::access_refused:
      return "ACCESS_REFUSED";
    case Reply::not_found:
      return "NOT_FOUND";
    case Reply::resource_locked:
      return "RESOURCE_LOCKED";
    case Reply::precondition_failed:
      return "PRECONDITION_FAILED";
    case Reply::frame_error:
      return "FRAME_ERROR";
    case Reply::syntax_error:
      return "SYNTAX_ERROR";
    case Reply::command_invalid:
      return "COMMAND_INVALID";
    case Reply::channel_error:
      return "CHANNEL_ERROR";
    case Reply::unexpected_frame:
      return "UNEXPECTED_FRAME";
    case Reply::resource_error:
      return "RESOURCE_ERROR";
    case Reply::not_allowed:
      return "NOT_ALLOWED";
    case Reply::not_implemented:
      return "NOT_IMPLEMENTED";
    case Reply::internal_error:
      break;
  }
  return "INTERNAL_ERROR";
}

std::string reply_text(Reply code, std::string_view explanation) {
  constexpr std::string_view ellipsis = "...";
  const std::string text = fmt::format("{} - {}", name_of(code), explanation);
  return text.size() <= max_short_string
             ? text
             : fmt::format("{}{}", leading(text, max_short_string - ellipsis.size()), ellipsis);
}

Reply reply_for(Errc code) {
  switch (code) {
    case Errc::invalid_argument:
    case Errc::too_large:
    case Errc::conflict:
      return Reply::precondition_failed;
    case Errc::not_found:
      return Reply::not_found;
    case Errc::denied:
      return Reply::access_refused;
    case Errc::full:
    case Errc::limit:
      return Reply::resource_error;
    default:
      return Reply::internal_error;
  }
}

}  // namespace

ProtocolError::ProtocolError(Reply code, std::string_view explanation)
    : std::runtime_error(reply_text(code, explanation)), code_(code) {}

ProtocolError current_error() {
  try {
    throw;
  } catch (const ProtocolError& error) {
    return error;
  } catch (const Error& error) {
    return {reply_for(error.code()), error.what()};
  } catch (const std::exception& error) {
    return {Reply::internal_error, error.what()};
  }
}

}  // namespace warren::amqp
