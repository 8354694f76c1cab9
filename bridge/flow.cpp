#include "bridge/flow.hpp"

#include "text/display.hpp"

namespace warren::bridge {

void report(const decltype(BrokerOptions::log)& log, Card& card, State state, std::string reason) {
  Status& status = card.status;
  reason = printable(reason, "\"\\");
  if (status.state == state && status.reason == reason) {
    return;
  }
  if ((status.state == State::running) != (state == State::running)) {
    status.since = std::chrono::steady_clock::now();
  }
  status.state = state;
  status.reason = std::move(reason);
  card.write();
  log(state == State::running ? LogLevel::info : LogLevel::warning,
      fmt::format("bridge {} ({}): {}{}{}", label(status.name), status.url, name_of(state),
                  status.reason.empty() ? "" : ": ", status.reason));
}

Flow::Flow(Ground& ground, Card& card, const Url& url)
    : ground_(ground), card_(card), url_(url), redial_(ground.loop), pause_(ground.loop) {
  redial_.after({}, [this] { connect(); });
}

void Flow::enter(State state, std::string reason) {
  report(ground_.log, card_, state, std::move(reason));
}

void Flow::warn(std::string_view text) const {
  ground_.log(LogLevel::warning,
              fmt::format("bridge {}: {}", label(card_.status.name), printable(text, "\"\\")));
}

void Flow::connect() {
  try {
    remote_.emplace(ground_.loop, ground_.options, url_,
                    fmt::format("warren bridge {} at {}", card_.status.name, ground_.site.name()),
                    static_cast<Remote::Owner&>(*this));
    is_connected_ = true;
  } catch (const Error& error) {
    // The files of the password and of TLS are read each time, and may be being replaced.
    on_lost(error.what(), amqp::Reply::success);
  }
}

void Flow::begin() {
  is_begun_ = true;
  begun_ = ground_.loop.now();
  // What the far broker refused stays refused until it has taken a message.
  if (card_.status.state != State::refused) {
    enter(State::running);
  }
}

void Flow::proceed() {
  if (is_begun_ && carry() && is_finishing_) {
    is_begun_ = false;
    remote_->close();
  }
}

void Flow::on_blocked(std::optional<std::string_view> reason) {
  is_blocked_ = reason.has_value();
  enter(reason ? State::blocked : State::running,
        reason ? fmt::format("the broker takes no messages for now: {}", *reason) : "");
}

void Flow::on_lost(const std::string& reason, amqp::Reply code) {
  using amqp::Reply;
  const bool had_begun = std::exchange(is_begun_, false);
  is_connected_ = is_blocked_ = false;
  pause_.cancel();
  start_over(reason, code);
  if (is_finishing_) {
    std::exchange(on_finished_, [] {})();
    return;
  }
  const bool is_refusal = code == Reply::access_refused || code == Reply::not_found ||
                          code == Reply::precondition_failed || code == Reply::frame_error;
  ++(had_begun && is_refusal ? counts().refusals : counts().link_failures);
  enter(had_begun && is_refusal ? State::refused : State::down, reason);
  if (had_begun && ground_.loop.now() - begun_ > std::chrono::seconds(5)) {
    redial_wait_.reset();
  }
  redial_.after(redial_wait_.next(), [this] { connect(); });
}

void Flow::hold_up(std::string reason) {
  ++counts().refusals;
  enter(State::refused, std::move(reason));
  pause_.after(refusal_wait_.next(), [this] { proceed(); });
}

void Flow::note_accepted() {
  refusal_wait_.reset();
  if (card_.status.state == State::refused) {
    enter(State::running);
  }
}

void Flow::note_carried(std::uint64_t messages) {
  counts().carried += messages;
  redial_wait_.reset();
}

void Flow::finish(amqp::Task then) {
  is_finishing_ = true;
  redial_.cancel();
  if (!is_connected_) {
    then();
    return;
  }
  on_finished_ = std::move(then);
  is_begun_ ? proceed() : remote_->close();
}

bool redirect(amqp::Properties& properties, const Site& site, std::string_view queue,
              std::string& wrapped) {
  auto made = site.wrap({*properties.reply_to, properties.correlation_id.value_or("")});
  if (made) {
    wrapped = std::move(*made);
    properties.correlation_id = wrapped;
    properties.reply_to = queue;
  }
  return made.has_value();
}

std::optional<std::string_view> direct_back(amqp::Properties& properties, const Site& site) {
  const auto address = site.unwrap(properties.correlation_id.value_or(""));
  if (!address) {
    return std::nullopt;
  }
  properties.correlation_id = address->correlation_id;
  if (address->correlation_id.empty()) {
    properties.correlation_id.reset();
  }
  return address->reply_to;
}

}  // namespace warren::bridge
