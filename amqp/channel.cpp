#include "amqp/channel.hpp"

namespace warren::amqp {

namespace {

/// How much of a backlog is handled before other connections get a turn.
constexpr std::size_t backlog_turn_bytes = std::size_t{256} << 10;

bool is_fence(MethodId method) {
  return method == TxSelect::id || method == ChannelClose::id || method == BasicRecover::id ||
         method == BasicRecoverAsync::id;
}

bool is_verdict(MethodId method) {
  return method == BasicAck::id || method == BasicNack::id || method == BasicReject::id;
}

}  // namespace

// Only a wait for room may depend on an ack. In any other, a worker's ack stays behind its result.
bool Channel::may_overtake(MethodId method) const {
  return is_verdict(method) && is_blocked() && !is_fenced_ && !session_->is_transactional() &&
         !session_->is_in_message();
}

void Channel::let_verdicts_overtake() {
  const Buffer waiting = std::exchange(backlog_, {});
  std::string_view rest = waiting.view().substr(std::exchange(backlog_done_, 0));
  is_fenced_ = has_early_verdicts_ = false;
  while (!rest.empty() && (session_ || is_closing_)) {
    receive(*take_frame(rest, SIZE_MAX));
  }
}

void Channel::receive(const Frame& frame) {
  if (!is_busy()) [[likely]] {
    handle(frame);
  } else if (may_overtake(frame.method())) {
    handle(frame);
    if (!session_) {
      resume();  // The ack has closed the channel, and so ended the wait.
    }
  } else {
    is_fenced_ |= is_fence(frame.method());
    has_early_verdicts_ |= is_verdict(frame.method()) && !is_blocked();
    put_frame(backlog_, frame);
    charge_.set(backlog_.size() - backlog_done_);
  }
}

void Channel::resume() {
  const std::size_t start = backlog_done_;
  while (backlog_done_ < backlog_.size() && !is_waiting() && !peer_.link().is_stuffed()) {
    if (session_ && !session_->is_in_message() && backlog_done_ > start + backlog_turn_bytes) {
      session_->conversation().yield();
      break;
    }
    std::string_view rest = backlog_.view().substr(backlog_done_);
    const Frame frame = *take_frame(rest, SIZE_MAX);
    backlog_done_ = backlog_.size() - rest.size();
    handle(frame);
  }
  if (has_early_verdicts_ && is_blocked()) {
    let_verdicts_overtake();
  }
  if (backlog_done_ == backlog_.size()) {
    backlog_.clear(0);
    backlog_done_ = 0;
    is_fenced_ = has_early_verdicts_ = false;
  } else if (backlog_done_ > backlog_.size() / 2) {
    backlog_.remove_prefix(std::exchange(backlog_done_, 0));
  }
  charge_.set(backlog_.size() - backlog_done_);
}

void Channel::shut() {
  session_.reset();
  backlog_.clear(0);
  backlog_done_ = 0;
  charge_.set(0);
}

void Channel::abandon() {
  if (!is_busy()) {
    shut();
  } else if (is_blocked()) {
    session_->abandon();
  }
}

void Channel::carry_on(MethodId cause, const Task& step) {
  try {
    step();
  } catch (...) {
    fail(cause);
  }
  resume();
  owner_.on_progress();
}

void Channel::handle(const Frame& frame) {
  MethodId method = no_method;
  const bool is_in_message = session_ && session_->is_in_message();
  try {
    method = frame.method();
    if (is_in_message || (session_ && method != ChannelOpen::id && method != ChannelClose::id &&
                          method != ChannelCloseOk::id)) [[likely]] {
      session_->handle(frame, method);
    } else {
      handle_state(frame, method);
    }
  } catch (...) {
    fail(is_in_message ? BasicPublish::id : method);
  }
}

void Channel::handle_state(const Frame& frame, MethodId method) {
  if (method == ChannelClose::id && (session_ || is_closing_)) {
    frame.as<ChannelClose>();
    if (session_) {
      session_->flush();
      session_.reset();
    }
    peer_.link().send(number_, ChannelCloseOk{});
  } else if (method == ChannelCloseOk::id) {
    is_closing_ = false;
  } else if (is_closing_) {
    // The client sent this before it heard.
  } else if (method != ChannelOpen::id) {
    refuse(Reply::channel_error, "expected 'channel.open'");
  } else if (session_) {
    refuse(Reply::channel_error, "second 'channel.open' seen");
  } else {
    frame.as<ChannelOpen>();
    session_ = std::make_unique<Session>(static_cast<Conversation::Owner&>(*this), peer_, number_);
    peer_.link().send(number_, ChannelOpenOk{});
  }
}

void Channel::fail(MethodId cause) {
  const ProtocolError error = current_error();
  if (error.is_hard()) {
    owner_.fail(error, cause);
    return;
  }
  peer_.host().log(LogLevel::info, "{} loses channel {}: {}", owner_.name(), number_, error.what());
  if (session_) {
    session_->flush();
    session_.reset();
  }
  is_closing_ = true;
  peer_.link().send(number_, ChannelClose{error.code(), error.what(), cause});
}

}  // namespace warren::amqp
