#include "bridge/inbound.hpp"

#include "text/display.hpp"

namespace warren::bridge {
namespace {

/// With more than this waiting for room, the connection is not read.
constexpr std::size_t most_waiting_bytes = std::size_t{64} << 20;
constexpr std::chrono::milliseconds gathering{10};

}  // namespace

Inbound::Inbound(Ground& ground, Card& card, const Url& url, Route route)
    : Flow(ground, card, url),
      route_(std::move(route)),
      poll_(ground.loop),
      next_sync_(ground.loop),
      gathered_(ground.loop) {}

void Inbound::on_open() {
  remote().provide(far_queue(route_.queue), [this] {
    if (route_.exchange) {
      remote().provide(far_exchange(*route_.exchange, route_.type), [this] { bind_from(0); });
    } else {
      consume();
    }
  });
}

void Inbound::bind_from(std::size_t index) {
  if (index == route_.keys.size()) {
    return consume();
  }
  remote().ask(amqp::QueueBind{0, route_.queue, *route_.exchange, route_.keys[index], false, {}},
               [this, index] { bind_from(index + 1); });
}

void Inbound::consume() {
  const Options& options = ground().options;
  remote().ask(amqp::BasicQos{0, static_cast<std::uint16_t>(options.window), false}, [] {});
  // After a cut, the far broker may not know yet that the last connection has gone. It refuses an
  // exclusive consumer until it has taken back what that one held, which keeps the order.
  amqp::BasicConsume consume{};
  consume.queue = route_.queue;
  consume.exclusive = !options.shared;
  remote().ask(consume, [this] {
    begin();
    note_accepted();
    ask_for_lag();
  });
}

void Inbound::ask_for_lag() {
  amqp::QueueDeclare declare = far_queue(route_.queue);
  declare.passive = true;
  remote().ask(declare, [this](const amqp::Frame& answer) {
    backlog_ = answer.as<amqp::QueueDeclareOk>().messages;
    poll_.after(std::chrono::seconds(1), [this] { ask_for_lag(); });
  });
}

void Inbound::on_method(const amqp::Frame& frame) {
  if (frame.method() == amqp::BasicCancel::id) {
    remote().fail(fmt::format("queue {} was deleted there, or failed", in_quotes(route_.queue)));
  }
}

bool Inbound::wants_input() const { return waiting_bytes_ < most_waiting_bytes; }

void Inbound::on_message(const Arrival& message) {
  received_ = message.tag;
  if (!waiting_.empty() || !may_take() || !place(message)) {
    waiting_.push_back({message.tag, std::string(message.key), std::string(message.properties),
                        std::string(message.body)});
    waiting_bytes_ += waiting_.back().bytes();
  }
}

bool Inbound::carry() {
  const bool was_reading = wants_input();
  for (; !waiting_.empty() && may_take(); waiting_.pop_front()) {
    const Waiting& first = waiting_.front();
    if (!place({first.tag, first.key, first.properties, first.body})) {
      break;
    }
    waiting_bytes_ -= first.bytes();
  }
  if (!was_reading && wants_input()) {
    remote().resume();
  }
  settle();
  counts().lag = backlog_ + received_ - acked_;
  return acked_ == placed_;
}

bool Inbound::place(const Arrival& message) {
  std::optional<std::string> refusal;
  try {
    refusal = publish(message);
  } catch (const amqp::ProtocolError& error) {
    refusal = error.what();
  } catch (const Error& error) {
    if (error.code() != Errc::too_large && error.code() != Errc::invalid_argument &&
        error.code() != Errc::denied) {
      throw;
    }
    refusal = error.what();
  }
  if (refusal && !route_.carries_replies) {
    hold_up(std::move(*refusal));
    return false;
  }
  if (refusal) {
    // One caller must not hold up the others.
    warn(fmt::format("dropped a reply: {}", *refusal));
    ++counts().skipped;
  }
  placed_ = message.tag;
  note_accepted();
  return true;
}

std::optional<std::string> Inbound::publish(const Arrival& message) {
  const Site& site = ground().site;
  auto properties = amqp::Properties::decode(message.properties);
  if (route_.carries_replies) {
    return publish_reply(properties, message.body);
  }
  if (route_.replies && !properties.reply_to.value_or("").empty()) {
    if (redirect(properties, site, route_.replies->queue, wrapped_)) {
      route_.replies->open();
    } else {
      warn(too_long_for_replies);
    }
  }
  PublishOptions& options = to_native_(properties);
  const std::string_view key = route_.key ? *route_.key : message.key;
  if (route_.key || !route_.destination_exchange) {
    options.more_keys = {};
  }
  Receipt receipt;
  if (const auto& exchange = route_.destination_exchange) {
    std::string mark = site.mark(*exchange, message.key);
    if (std::ranges::count(options.headers, mark, &Header::name) != 0) {
      ++counts().skipped;
      return std::nullopt;
    }
    mark = route_.key ? site.mark(*exchange, key) : mark;
    options.headers.push_back({mark, site.name()});
    receipt = route_.destination.offer(key, message.body, options);
  } else {
    receipt = route_.destination.offer(message.body, options);
  }
  if (receipt.blocked) {
    return "a local queue is full, or the broker's memory is; consume from it, or give it more "
           "room";
  }
  if (receipt.matched == 0 && !ground().options.drop_unroutable) {
    return fmt::format(
        "local exchange {} routes key {} to no queue; bind one, or give the bridge "
        "--drop-unroutable",
        in_quotes(route_.destination_exchange.value_or("")), in_quotes(key));
  }
  ++(receipt.matched == 0 ? counts().skipped : fresh_);
  needs_sync_ |= receipt.durable;
  return std::nullopt;
}

std::optional<std::string> Inbound::publish_reply(amqp::Properties& properties,
                                                  std::string_view body) {
  const auto queue = direct_back(properties, ground().site);
  if (!queue) {
    return std::string(stray_reply);
  }
  PublishOptions& options = to_native_(properties);
  options.more_keys = {};
  options.skip_full = true;
  const Receipt receipt = route_.destination.offer(*queue, body, options);
  if (receipt.blocked || receipt.reached < receipt.matched) {
    return fmt::format("queue {} is full", in_quotes(*queue));
  }
  // If it matched nothing, its caller has gone.
  ++(receipt.matched == 0 ? counts().skipped : fresh_);
  needs_sync_ |= receipt.durable;
  return std::nullopt;
}

void Inbound::settle() {
  if (sync_ || acked_ == placed_ || next_sync_.is_set()) {
    return;
  }
  // Each ack is work for the far broker, and each confirm for the disk, so a stream gathers them.
  const auto since = ground().loop.now() - last_settled_;
  if (since < gathering && placed_ - acked_ < ground().options.window / 32) {
    if (!gathered_.is_set()) {
      gathered_.after(gathering - since, [this] { proceed(); });
    }
    return;
  }
  last_settled_ = ground().loop.now();
  if (!needs_sync_) {
    return ack_through(placed_, std::exchange(fresh_, 0));
  }
  needs_sync_ = false;
  sync_ = std::make_shared<bool>();
  ground().mq.confirm_async(
      {}, [this, wanted = std::weak_ptr(sync_), tag = placed_,
           carried = std::exchange(fresh_, 0)](const std::optional<Error>& failure) {
        if (wanted.expired()) {
          return;
        }
        sync_.reset();
        if (failure) {
          // The messages are here, so only the confirm is asked for again.
          needs_sync_ = true;
          fresh_ += carried;
          hold_up(failure->what());
          next_sync_.after(std::chrono::seconds(1), [this] { proceed(); });
        } else {
          ack_through(tag, carried);
          if (waiting_.empty()) {
            note_accepted();
          }
          // Not from here, where the client would catch what the local side throws.
          next_sync_.after({}, [this] { proceed(); });
        }
      });
}

void Inbound::ack_through(std::uint64_t tag, std::uint64_t carried) {
  remote().send(amqp::BasicAck{tag, true});
  acked_ = tag;
  note_carried(carried);
}

void Inbound::start_over(const std::string& /*reason*/, amqp::Reply /*code*/) {
  poll_.cancel();
  waiting_.clear();
  sync_.reset();
  waiting_bytes_ = received_ = placed_ = acked_ = fresh_ = 0;
}

}  // namespace warren::bridge
