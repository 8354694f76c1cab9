#include "bridge/remote.hpp"

#include <cstdlib>
#include <fstream>

#include "amqp/handshake.hpp"
#include "amqp/tls.hpp"
#include "text/display.hpp"

namespace warren::bridge {
namespace {

using amqp::FrameType;
using amqp::Reply;

/// From dialling until the channel is open.
constexpr std::chrono::seconds most_handshake{10};
/// RabbitMQ cannot be configured to take more.
constexpr std::size_t most_body_bytes = std::size_t{512} << 20;
constexpr std::size_t most_password_bytes = 4096;

std::string read_password(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(most_password_bytes + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) {
    const std::string cause = std::generic_category().message(errno);
    throw Error(Errc::invalid_argument, fmt::format("cannot read the password in {}: {}; check "
                                                    "--password-file",
                                                    in_quotes(path), cause));
  }
  text.resize(file.gcount());
  const bool is_long = text.size() > most_password_bytes;
  text.erase(0, text.starts_with("\xef\xbb\xbf") ? 3 : 0);
  text.erase(text.find_last_not_of("\r\n") + 1);
  text.erase(0, text.find_first_not_of("\r\n"));
  if (is_long || text.empty() || text.find_first_of({"\n\0", 2}) != text.npos) {
    throw Error(
        Errc::invalid_argument,
        fmt::format("{} holds no password; write it alone on one line of at most 4096 bytes",
                    in_quotes(path)));
  }
  return text;
}

}  // namespace

std::string password_of(const Options& options, const Url& url) {
  if (!options.password_file.empty()) {
    return read_password(options.password_file);
  }
  if (options.password_env.empty()) {
    return url.password.value_or("guest");
  }
  const char* const value = std::getenv(options.password_env.c_str());
  if (value == nullptr) {
    // It is not quoted, as it may be the password itself.
    throw Error(Errc::invalid_argument,
                "the variable that --password-env names is not set; give its name without a $, and "
                "export it");
  }
  return value;
}

amqp::Endpoint endpoint_of(const Options& options, const Url& url) {
  return {url.address.host, url.address.port,
          url.is_secure
              ? amqp::make_client_tls_context(options.tls_ca, options.tls_cert, options.tls_key)
              : nullptr};
}

Remote::Remote(amqp::Loop& loop, const Options& options, const Url& url, std::string name,
               Owner& owner)
    : loop_(loop),
      url_(url),
      name_(std::move(name)),
      user_(url.user.value_or("guest")),
      password_(password_of(options, url)),
      heartbeat_(options.heartbeat),
      owner_(&owner),
      deadline_(loop),
      frame_max_(amqp::most_frame_max) {
  deadline_.after(most_handshake, [this] {
    fail(fmt::format("no answer within {}s; check the host, the port and any firewall",
                     most_handshake.count()));
  });
  dialer_.emplace(loop, endpoint_of(options, url),
                  [this](std::unique_ptr<amqp::Socket> socket, const std::string& failure) {
                    socket&& owner_ != nullptr ? greet(std::move(socket)) : fail(failure);
                  });
}

Remote::~Remote() {
  if (link_) {
    link_->close();
  }
}

void Remote::fail(const std::string& reason, Reply code) {
  deadline_.cancel();
  if (link_) {
    link_->close();
  }
  if (Owner* const owner = std::exchange(owner_, nullptr)) {
    owner->on_lost(reason, code);
  }
}

void Remote::close() {
  if (!is_greeted_ || deadline_.is_set()) {
    fail("closed");
  } else if (!std::exchange(is_closing_, true)) {
    link_->send(0,
                amqp::ConnectionClose{Reply::success, "the bridge is stopping", amqp::no_method});
  }
}

void Remote::on_closed(std::string_view reason) {
  fail(fmt::format("the connection ended: {}{}", reason,
                   is_greeted_ ? "" : "; check that the port serves AMQP, and whether with TLS"));
}

void Remote::greet(std::unique_ptr<amqp::Socket> socket) {
  link_ = std::make_shared<amqp::Link>(loop_, std::move(socket),
                                       static_cast<amqp::Link::Owner&>(*this));
  link_->output().append(amqp::protocol_header);
  link_->start();
}

void Remote::log_in(const amqp::ConnectionStart& start) {
  is_greeted_ = true;
  if (fmt::format(" {} ", start.mechanisms.bytes).find(" PLAIN ") == std::string::npos) {
    fail("the broker takes no passwords; enable its PLAIN mechanism");
    return;
  }
  const Table capabilities{{"publisher_confirms", true},
                           {"basic.nack", true},
                           {"consumer_cancel_notify", true},
                           {"connection.blocked", true},
                           {"authentication_failure_close", true}};
  amqp::Buffer table;
  const auto properties = amqp::put_table(table, {{"capabilities", Value::table(capabilities)},
                                                  {"connection_name", name_},
                                                  {"product", "warren"},
                                                  {"version", version()}});
  const std::string response = '\0' + user_ + '\0' + password_;
  link_->send(0, amqp::ConnectionStartOk{properties, "PLAIN", {response}, "en_US"});
}

void Remote::tune(const amqp::ConnectionTune& proposal) {
  constexpr std::uint32_t least_frame = 4096;
  if (proposal.frame_max != 0) {
    frame_max_ = std::clamp(proposal.frame_max, least_frame, amqp::most_frame_max);
  }
  link_->send(0, amqp::ConnectionTuneOk{channel, static_cast<std::uint32_t>(frame_max_),
                                        static_cast<std::uint16_t>(heartbeat_.count())});
  link_->send(0, amqp::ConnectionOpen{url_.virtual_host, {}, false});
  link_->beat(heartbeat_);
}

void Remote::on_input(std::string_view& input) {
  try {
    while (wants_input()) {
      const auto frame = amqp::take_frame(input, frame_max_);
      if (!frame) {
        break;
      }
      if (frame->type == FrameType::heartbeat) {
        continue;
      }
      if (frame->channel == 0) {
        take_connection_method(*frame);
      } else if (is_closing_) {
        continue;
      } else if (frame->type == FrameType::method && expected_ == FrameType::method) {
        take_channel_method(*frame);
      } else {
        take_content(*frame);
      }
    }
  } catch (const amqp::ProtocolError& error) {
    on_closed(error.what());
  }
  if (owner_ != nullptr) {
    owner_->proceed();
  }
}

void Remote::take_connection_method(const amqp::Frame& frame) {
  switch (frame.method()) {
    case amqp::ConnectionStart::id:
      return log_in(frame.as<amqp::ConnectionStart>());
    case amqp::ConnectionTune::id:
      return tune(frame.as<amqp::ConnectionTune>());
    case amqp::ConnectionOpenOk::id:
      return ask(amqp::ChannelOpen{}, [this] {
        deadline_.cancel();
        owner_->on_open();
      });
    case amqp::ConnectionBlocked::id:
      return owner_->on_blocked(frame.as<amqp::ConnectionBlocked>().reason);
    case amqp::ConnectionUnblocked::id:
      return owner_->on_blocked(std::nullopt);
    case amqp::ConnectionClose::id: {
      const auto closure = frame.as<amqp::ConnectionClose>();
      return fail(fmt::format("the broker closed the connection: {}", closure.text), closure.code);
    }
    case amqp::ConnectionCloseOk::id:
      return fail("closed");
    default:
      amqp::refuse(Reply::command_invalid, "unexpected method {:#x}", frame.method());
  }
}

void Remote::take_channel_method(const amqp::Frame& frame) {
  switch (frame.method()) {
    case amqp::BasicDeliver::id: {
      const auto delivery = frame.as<amqp::BasicDeliver>();
      return begin_message(delivery.tag, delivery.key);
    }
    case amqp::BasicReturn::id:
      return begin_message(0, frame.as<amqp::BasicReturn>().key);
    case amqp::BasicAck::id:
    case amqp::BasicNack::id:
    case amqp::BasicCancel::id:
      return owner_->on_method(frame);
    case amqp::ChannelClose::id:
      return take_closure(frame.as<amqp::ChannelClose>());
    default:
      if (questions_.empty()) {
        amqp::refuse(Reply::command_invalid, "unexpected method {:#x}", frame.method());
      }
      const Question question = std::move(questions_.front());
      questions_.pop_front();
      question.then(frame);
  }
}

void Remote::take_closure(const amqp::ChannelClose& closure) {
  if (questions_.empty() || !questions_.front().if_refused) {
    fail(fmt::format("the broker refused: {}", closure.text), closure.code);
    return;
  }
  const amqp::Task then = std::move(questions_.front().if_refused);
  questions_.clear();
  send(amqp::ChannelCloseOk{});
  ask(amqp::ChannelOpen{}, then);
}

void Remote::begin_message(std::uint64_t tag, std::string_view key) {
  tag_ = tag;
  key_ = key;
  expected_ = FrameType::header;
}

void Remote::take_content(const amqp::Frame& frame) {
  if (frame.type != expected_) {
    amqp::refuse(Reply::unexpected_frame, "a message's frames are out of order");
  }
  std::string_view body;
  if (frame.type == FrameType::header) {
    const auto header = amqp::ContentHeader::decode(frame.payload);
    properties_ = header.properties;
    body_bytes_ = header.body_bytes;
    expected_ = FrameType::body;
  } else if (body_.empty() && frame.payload.size() == body_bytes_) {
    body = frame.payload;
  } else {
    body_.append(frame.payload);
    body = body_.view();
  }
  if (body_bytes_ > most_body_bytes || body.size() > body_bytes_) {
    amqp::refuse(Reply::frame_error, "a body is longer than its header says, or than 512 MiB");
  }
  if (body.size() == body_bytes_) {
    expected_ = FrameType::method;
    owner_->on_message({tag_, key_, properties_, body});
    body_.clear(std::size_t{1} << 20);
  }
}

}  // namespace warren::bridge
