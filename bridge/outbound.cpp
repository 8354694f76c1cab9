#include "bridge/outbound.hpp"

#include "shm/limits.hpp"
#include "text/display.hpp"

namespace warren::bridge {
namespace {

/// A queue that nacks is at its cap, and so may well take a message after refusing the one before.
constexpr std::size_t probation_after_nack = 1024;
/// So the messages in flight grow eightfold with each round trip.
constexpr std::size_t growth_per_confirm = 7;
/// The most to take before the loop's other work has a turn.
constexpr std::size_t most_at_once = 8192;

}  // namespace

Outbound::Outbound(Ground& ground, Card& card, const Url& url, Route route)
    : Flow(ground, card, url),
      route_(std::move(route)),
      by_name_(ground.mq.exchange("")),
      next_turn_(ground.loop) {}

Outbound::~Outbound() {
  try {
    release_all();
  } catch (const Error& error) {
    warn(error.what());
  }
}

void Outbound::on_open() {
  const auto confirm = [this] { remote().ask(amqp::ConfirmSelect{}, [this] { begin(); }); };
  const auto look_for_replies = [this, confirm] {
    if (!route_.replies) {
      return confirm();
    }
    // Replies may have come while the bridge was away.
    remote().probe(far_queue(route_.replies->queue), [this, confirm](bool exists) {
      if (exists) {
        route_.replies->open();
      }
      confirm();
    });
  };
  if (route_.type) {
    remote().provide(far_exchange(route_.exchange, *route_.type), look_for_replies);
  } else {
    look_for_replies();
  }
}

bool Outbound::open_intake() {
  try {
    intake_.emplace(
        route_.source.consumer({.wait = Wait::sleep, .exclusive = !ground().options.shared}));
  } catch (const Error& error) {
    if (error.code() != Errc::denied) {
      throw;
    }
    hold_up(fmt::format("{}; or give the bridge --shared", error.what()));
    return false;
  }
  intake_->watch.emplace(ground().loop, intake_->consumer.fd(), [this] { proceed(); });
  return true;
}

bool Outbound::carry() {
  ack_confirmed();
  if (refused_tag_ != UINT64_MAX && unanswered_ == 0) {
    step_back();
    hold_up(std::move(refusal_));
  }
  if (!may_take() || refused_tag_ != UINT64_MAX || (!intake_ && !open_intake())) {
    return sent_.empty();
  }
  for (std::size_t taken = 0; sent_.size() < allowed_ && remote().has_room(); ++taken) {
    if (taken == most_at_once) {
      next_turn_.after({}, [this] { proceed(); });
      break;
    }
    Delivery message = intake_->consumer.try_receive();
    if (!message) {
      if (sent_.empty()) {
        note_accepted();
      }
      intake_->watch->arm();
      break;
    }
    send(std::move(message));
  }
  return sent_.empty();
}

std::string_view Outbound::key_of(const Delivery& message) const {
  return route_.key ? *route_.key : message.key();
}

void Outbound::send(Delivery message) {
  const Site& site = ground().site;
  if (route_.origin && message.header(site.mark(*route_.origin, message.key()))) {
    message.ack();
    ++counts().skipped;
    return;
  }
  amqp::Properties properties = from_native_(message);
  std::optional<std::string_view> key = key_of(message);
  if (route_.carries_replies && !(key = direct_back(properties, site))) {
    warn(stray_reply);
    message.reject(stray_reply);
    return;
  }
  if (route_.replies && properties.reply_to) {
    prepare_request(properties);
  }
  rewrite_headers(properties, message, *key);
  properties.delivery_mode = properties.delivery_mode.value_or(amqp::Properties::persistent);
  // A broker refuses any user id but the login's.
  if (properties.user_id != remote().user()) {
    properties.user_id.reset();
  }
  // A reply whose caller has gone is for nobody.
  const bool mandatory = !route_.carries_replies;
  const Delivery& kept = sent_.emplace_back(Sent{std::move(message)}).message;
  ++unanswered_;
  remote().publish({0, route_.exchange, *key, mandatory, false}, properties, kept.text());
}

void Outbound::prepare_request(amqp::Properties& properties) {
  // Any other name may be that of a queue on the far broker.
  if (!properties.reply_to->starts_with(shm::private_prefix) &&
      by_name_.route(*properties.reply_to).empty()) {
    return;
  }
  if (!redirect(properties, ground().site, route_.replies->queue, wrapped_)) {
    warn(too_long_for_replies);
  } else if (!std::exchange(has_reply_queue_, true)) {
    // On this channel, so that the queue is there before the request is.
    amqp::QueueDeclare declare = far_queue(route_.replies->queue);
    declare.no_wait = true;
    remote().send(declare);
    route_.replies->open();
  }
}

void Outbound::rewrite_headers(amqp::Properties& properties, const Delivery& message,
                               std::string_view key) {
  const bool keeps_keys = !route_.key && !route_.carries_replies;
  const auto more_keys = keeps_keys ? message.more_keys() : std::vector<std::string_view>();
  table_.truncate(0);
  if (properties.headers) {
    Value converted;
    for (amqp::Reader in(properties.headers->bytes); !in.rest().empty();) {
      const std::string_view rest = in.rest();
      Header header = amqp::read_header(in, converted);
      if (header.name != "CC" && header.name != "BCC") {
        table_.append(rest.substr(0, rest.size() - in.rest().size()));
      } else if (more_keys.empty() || header.type != HeaderType::array) {
        // The far broker would route by it, or refuse it.
        header.name = header.name == "CC" ? "x-warren-cc" : "x-warren-bcc";
        amqp::put_header(table_, header);
      }
    }
  }
  if (!more_keys.empty()) {
    amqp::put_header(table_, Value::array({more_keys.begin(), more_keys.end()}).named("CC"));
  }
  if (route_.origin) {
    const Site& site = ground().site;
    amqp::put_header(table_, {site.mark(*route_.origin, key), site.name()});
  }
  if (properties.headers || !table_.empty()) {
    properties.headers = {table_.view()};
  }
}

void Outbound::on_method(const amqp::Frame& frame) {
  if (frame.method() == amqp::BasicAck::id) {
    const auto ack = frame.as<amqp::BasicAck>();
    answer(ack.tag, ack.multiple, true);
  } else if (frame.method() == amqp::BasicNack::id) {
    const auto nack = frame.as<amqp::BasicNack>();
    answer(nack.tag, nack.multiple, false);
  }
}

void Outbound::answer(std::uint64_t tag, bool multiple, bool is_taken) {
  if (tag >= first_tag_ + sent_.size()) {
    amqp::refuse(amqp::Reply::command_invalid, "a confirm of {}, which was never sent", tag);
  }
  for (auto each = multiple ? first_tag_ : std::max(tag, first_tag_); each <= tag; ++each) {
    Sent& sent = sent_[each - first_tag_];
    if (std::exchange(sent.is_answered, true)) {
      continue;
    }
    --unanswered_;
    if (is_taken) {
      continue;
    }
    constexpr std::string_view nacked = "the broker refused a message, as a full queue does";
    if (route_.carries_replies) {
      // One caller must not hold up the others.
      warn(nacked);
      sent.message.reject(nacked);
    } else {
      probation_ = probation_after_nack;
      note_refusal(each, std::string(nacked));
    }
  }
}

void Outbound::on_message(const Arrival& returned) {
  // A return has no tag, but comes before its confirm. To blame too early a message loses nothing.
  const auto is_open = [](const Sent& sent) { return !sent.is_answered && !sent.is_returned; };
  auto blamed = std::ranges::find_if(sent_, [&](const Sent& sent) {
    return is_open(sent) && key_of(sent.message) == returned.key &&
           sent.message.text() == returned.body;
  });
  if (blamed == sent_.end()) {
    amqp::refuse(amqp::Reply::command_invalid, "the return of a message that is not in flight");
  }
  blamed->is_returned = true;
  if (!ground().options.drop_unroutable) {
    note_refusal(
        first_tag_ + (blamed - sent_.begin()),
        route_.exchange.empty()
            ? fmt::format("the broker has no queue {}; declare it there", in_quotes(returned.key))
            : fmt::format("exchange {} routes key {} to no queue; bind one there, or give "
                          "the bridge --drop-unroutable",
                          in_quotes(route_.exchange), in_quotes(returned.key)));
  }
}

void Outbound::note_refusal(std::uint64_t tag, std::string reason) {
  if (tag < refused_tag_) {
    refused_tag_ = tag;
    refusal_ = std::move(reason);
  }
}

void Outbound::ack_confirmed() {
  for (; !sent_.empty() && sent_.front().is_answered && first_tag_ < refused_tag_; ++first_tag_) {
    if (Sent& first = sent_.front(); first.message) {
      first.message.ack();
      first.is_returned ? void(++counts().skipped) : note_carried(1);
      note_accepted();
    }
    sent_.pop_front();
    if (probation_ > 0) {
      --probation_;
    } else {
      allowed_ = std::min(allowed_ + growth_per_confirm, ground().options.window);
    }
  }
}

void Outbound::release_all() {
  for (; !sent_.empty(); sent_.pop_front(), ++first_tag_) {
    if (sent_.front().message) {
      sent_.front().message.release();
    }
  }
}

void Outbound::step_back() {
  release_all();
  unanswered_ = 0;
  refused_tag_ = UINT64_MAX;
  allowed_ = 1;
  // Meanwhile somebody may want to take a message out, unless the queue needs a consumer to live.
  if (const QueueOptions options = route_.source.options();
      options.auto_delete != true && !options.expires) {
    intake_.reset();
  }
}

void Outbound::start_over(const std::string& reason, amqp::Reply code) {
  // Confirms that came just before the end still count.
  ack_confirmed();
  if (route_.carries_replies && sent_.size() == 1 && sent_.front().message &&
      (code == amqp::Reply::precondition_failed || code == amqp::Reply::frame_error)) {
    sent_.front().message.reject(reason);
  }
  step_back();
  first_tag_ = 1;
  has_reply_queue_ = false;
}

}  // namespace warren::bridge
