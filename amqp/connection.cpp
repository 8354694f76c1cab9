#include "amqp/connection.hpp"

#include "amqp/exchange_methods.hpp"

namespace warren::amqp {

namespace {
/// Its socket, both ends of its control socket, its FIFO to the daemon, and three to await syncs.
constexpr std::size_t connection_descriptors = 7;
constexpr std::size_t connection_mappings = 6;
constexpr std::size_t most_closes = 1024;
}  // namespace

Connection::Connection(Host& host, std::unique_ptr<Socket> socket, Events events)
    : host_(host),
      events_(std::move(events)),
      name_("amqp " + socket->peer_name()),
      link_(std::make_shared<Link>(host.loop, std::move(socket), static_cast<Link::Owner&>(*this))),
      life_(std::make_shared<char>()),
      deadline_(host.loop),
      place_(host.connections),
      descriptors_(host.descriptors) {
  set_deadline(host_.options.limits.handshake);
  link_->start();
}

Connection::~Connection() {
  release();
  link_->close();
}

void Connection::set_deadline(std::chrono::milliseconds patience) {
  deadline_.after(patience, [this] {
    link_->close();
    on_closed(stage_ < Stage::frames ? "the handshake took too long"
                                     : "it stayed after the goodbye");
  });
}

bool Connection::wants_input() const {
  if (stage_ == Stage::frames) {
    return !link_->is_stuffed() && !peer_->read_ahead_bytes.is_exceeded();
  }
  return !link_->is_stuffed() && (stage_ != Stage::verdict || !is_ahead_) &&
         stage_ != Stage::client;
}

void Connection::on_input(std::string_view& input) {
  if (stage_ == Stage::header) {
    take_header(input);
  }
  try {
    while (stage_ != Stage::header && stage_ != Stage::verdict && stage_ != Stage::end &&
           wants_input()) {
      const auto frame = take_frame(input, frame_max_);
      if (!frame) {
        break;
      }
      handle(*frame);
    }
    is_ahead_ = !input.empty();
  } catch (const ProtocolError& error) {
    // Where the next frame starts is unknown, so no answer is awaited.
    fail(error, no_method);
    finish();
  }
}

void Connection::take_header(std::string_view& input) {
  if (input.size() < protocol_header.size()) {
    return;
  }
  if (is_spoken(input.substr(0, protocol_header.size()))) {
    input.remove_prefix(protocol_header.size());
    put_start(link_->output());
    stage_ = Stage::start_ok;
  } else {
    host_.log(LogLevel::info, "{} does not speak AMQP 0-9-1, or wants TLS on a plain port", name_);
    link_->output().append(protocol_header);
    finish();
  }
}

void Connection::handle(const Frame& frame) {
  const MethodId method = frame.method();
  try {
    if (stage_ == Stage::frames && frame.channel != 0 && frame.type != FrameType::heartbeat &&
        class_of(method) != connection_class) [[likely]] {
      channel(frame.channel).receive(frame);
    } else {
      handle_own(frame, method);
    }
  } catch (...) {
    fail(current_error(), method);
  }
}

Channel& Connection::channel(std::uint16_t number) {
  if (number > channel_max_) {
    refuse(Reply::not_allowed, "channel {} is above the negotiated channel_max ({})", number,
           channel_max_);
  }
  return channels_.try_emplace(number, static_cast<Channel::Owner&>(*this), *peer_, number)
      .first->second;
}

void Connection::handle_own(const Frame& frame, MethodId method) {
  if (method == ConnectionClose::id && ++closes_ > most_closes) {
    return;  // No client has so many threads.
  }
  if (stage_ == Stage::close_ok && method == ConnectionClose::id) {
    link_->send(0, ConnectionCloseOk{});
  } else if (stage_ == Stage::close_ok && method == ConnectionCloseOk::id) {
    finish();
  } else if (stage_ > Stage::frames) {
    // Whatever else is on its way has no effect.
  } else if (frame.type == FrameType::heartbeat) {
    if (frame.channel != 0) {
      refuse(Reply::unexpected_frame, "a heartbeat on channel {}", frame.channel);
    }
  } else if (frame.type != FrameType::method) {
    refuse(Reply::unexpected_frame, "a frame of type {} on channel {}",
           static_cast<int>(frame.type), frame.channel);
  } else if (frame.channel != 0) {
    refuse_method(method);
  } else if (method == ConnectionClose::id) {
    frame.as<ConnectionClose>();
    stage_ = Stage::channels;
    on_progress();
  } else if (stage_ == Stage::start_ok && method == ConnectionStartOk::id) {
    log_in(frame.as<ConnectionStartOk>());
  } else if (stage_ == Stage::tune_ok && method == ConnectionTuneOk::id) {
    tune(frame.as<ConnectionTuneOk>());
  } else if (stage_ == Stage::open && method == ConnectionOpen::id) {
    open(frame.as<ConnectionOpen>());
  } else if (stage_ == Stage::frames && method == ConnectionUpdateSecret::id) {
    link_->send(0, ConnectionUpdateSecretOk{});  // A password does not expire.
  } else {
    refuse(class_of(method) == connection_class ? Reply::command_invalid : Reply::channel_error,
           "unexpected method {} of class {} on channel 0", static_cast<std::uint16_t>(method),
           class_of(method));
  }
}

void Connection::offload(Workers& workers, MethodId cause, std::function<Task()> work) {
  workers.run([this, life = std::weak_ptr(life_), stage = stage_, cause, work = std::move(work)] {
    // A peer that has given up costs no more work.
    const Task then = life.expired() ? Task() : outcome_of(work);
    return [=, this] {
      if (life.expired() || stage_ != stage) {
        return;
      }
      try {
        then();
      } catch (...) {
        fail(current_error(), cause);
      }
      link_->resume();
    };
  });
}

void Connection::log_in(const ConnectionStartOk& method) {
  std::string password = greeting_.read(method);
  const auto login = link_->socket().login(greeting_.user, std::move(password));
  const ListenerOptions& options = host_.options;
  stage_ = Stage::verdict;
  offload(
      options.is_slow_login && options.is_slow_login(*login) ? host_.slow_logins : host_.control,
      ConnectionStartOk::id, [this, &options, login, mechanism = std::string(method.mechanism)] {
        const auto objection =
            options.refuse_login ? options.refuse_login(*login) : "there are no users";
        return [=, this] { conclude_login(objection, mechanism); };
      });
}

void Connection::conclude_login(const std::optional<std::string>& objection,
                                std::string_view mechanism) {
  if (!objection) {
    link_->send(0, proposal(host_.options.limits));
    stage_ = Stage::tune_ok;
    return;
  }
  host_.log(LogLevel::warning, "{} may not log in: {}", name_, *objection);
  if (greeting_.wants_login_failure) {
    const ProtocolError error(
        Reply::access_refused,
        fmt::format("Login was refused using authentication mechanism {}. For "
                    "details see the broker logfile.",
                    mechanism));
    link_->send(0, ConnectionClose{error.code(), error.what(), no_method});
    stage_ = Stage::close_ok;
  } else {
    finish();
  }
}

void Connection::tune(const ConnectionTuneOk& method) {
  check_tuning(method, host_.options.limits);
  frame_max_ = method.frame_max;
  channel_max_ = method.channel_max;
  if (method.heartbeat != 0) {
    link_->beat(std::chrono::seconds(method.heartbeat));
  }
  stage_ = Stage::open;
}

void Connection::open(const ConnectionOpen& method) {
  if (method.virtual_host != host_.options.virtual_host) {
    refuse(Reply::not_allowed, "vhost {} not found", method.virtual_host);
  }
  host_.mappings.add(connection_mappings);
  place_.set(1);
  descriptors_.set(connection_descriptors);
  if (const bool has_place = !host_.connections.is_exceeded();
      !has_place || host_.descriptors.is_exceeded()) {
    place_.set(0);
    descriptors_.set(0);
    refuse(Reply::not_allowed,
           "connection refused: {} limit ({}) is reached; close some, or raise it",
           has_place ? "warrend's share of the open file" : "node connection",
           (has_place ? host_.descriptors : host_.connections).limit());
  }
  events_.on_admitted();
  const std::string name = fmt::format("{} {}{}{}", name_, greeting_.user,
                                       greeting_.name.empty() ? "" : " ", greeting_.name);
  stage_ = Stage::client;
  offload(host_.control, ConnectionOpen::id,
          [this, options = ConnectOptions{.dir = host_.dir,
                                          .name = std::string(leading(name, max_short_string)),
                                          .timeout = std::chrono::seconds(30),
                                          .wait = Wait::sleep}] {
            const Client client = connect(options);
            declare_standard_exchanges(client);
            return [this, client] { attach(client); };
          });
}

void Connection::attach(const Client& client) {
  host_.log(LogLevel::debug, "{} is open for user {}", name_, label(greeting_.user));
  peer_.emplace(host_, *link_, client, std::move(greeting_), frame_max_);
  deadline_.cancel();
  link_->send(0, ConnectionOpenOk{});
  stage_ = Stage::frames;
}

void Connection::on_room() {
  if (peer_) {
    Member::resume_in_turn({peer_->consumers.begin(), peer_->consumers.end()});
    resume_channels();
  }
}

void Connection::resume_channels() {
  host_.loop.defer([this, life = std::weak_ptr(life_)] {
    if (!life.expired()) {
      for (auto& [number, each] : channels_) {
        each.resume();
      }
      on_progress();
    }
  });
}

void Connection::on_progress() {
  link_->resume();
  if (stage_ != Stage::channels) {
    return;
  }
  bool is_blocked = false;
  bool is_working = false;
  for (auto& [number, each] : channels_) {
    if (is_closed_) {
      each.abandon();
    }
    is_blocked |= each.is_blocked();
    is_working |= each.is_busy() && !each.is_blocked();
  }
  if (is_working || (is_blocked && !is_closed_)) {
    return;
  }
  if (is_blocked && peer_->has_settled) {
    // A worker's ack may have overtaken its result, so that keeps its place in the full queue.
    peer_->disown();
    return;
  }
  if (is_blocked) {
    host_.log(LogLevel::warning, "{} left while blocked, so its unconfirmed publishes are dropped",
              name_);
  }
  release();
  if (is_closed_) {
    finish();
    return;
  }
  for (std::size_t answers = std::min(closes_, most_closes); answers != 0; --answers) {
    link_->send(0, ConnectionCloseOk{});
  }
  stage_ = Stage::close_ok;
  set_deadline(host_.options.limits.handshake);
}

void Connection::on_closed(std::string_view reason) {
  is_closed_ = true;
  if (stage_ == Stage::frames) {
    host_.log(LogLevel::info, "{} ended without connection.close: {}", name_, reason);
  } else if (stage_ == Stage::verdict) {
    // A password that has matched before is admitted at once, so a guesser need not wait.
    host_.log(LogLevel::warning, "{} left before its login as {} was judged", name_,
              label(greeting_.user));
  } else {
    host_.log(LogLevel::debug, "{} is closed: {}", name_, reason);
  }
  if (stage_ == Stage::frames || stage_ == Stage::channels) {
    stage_ = Stage::channels;
    resume_channels();
  } else {
    finish();
  }
}

void Connection::fail(const ProtocolError& error, MethodId cause) {
  if (stage_ >= Stage::close_ok) {
    return;
  }
  host_.log(error.code() == Reply::connection_forced ? LogLevel::debug : LogLevel::warning,
            "closing {}: {}", name_, error.what());
  release();
  // Before it has logged in and tuned, a peer is owed no explanation.
  if (stage_ < Stage::open || is_closed_) {
    finish();
    return;
  }
  link_->send(0, ConnectionClose{error.code(), error.what(), cause});
  stage_ = Stage::close_ok;
  set_deadline(host_.options.limits.handshake);
  link_->resume();
}

void Connection::release() {
  for (auto& [number, each] : channels_) {
    each.shut();
  }
  if (peer_) {
    peer_->release();
  }
}

void Connection::finish() {
  stage_ = Stage::end;
  if (is_closed_) {
    deadline_.cancel();
    events_.on_gone();
    return;
  }
  link_->finish();
  if (!deadline_.is_set()) {
    set_deadline(host_.options.limits.handshake);
  }
}

}  // namespace warren::amqp
