#include "bridge/crossing.hpp"

#include "bridge/inbound.hpp"
#include "bridge/outbound.hpp"
#include "text/display.hpp"

namespace warren::bridge {
namespace {

/// A bridge's own queues outlast it, and its deaths make no dead letters there.
const QueueOptions own_queue{.durable = true, .max_attempts = 0};

Ground ground_of(amqp::Loop& loop, const Options& options, const ConnectOptions& local,
                 decltype(BrokerOptions::log) log) {
  const std::string password = password_of(options, options.to ? *options.to : *options.from);
  return {loop, options, connect(local), Site(options.site, local.dir, password), std::move(log)};
}

}  // namespace

Crossing::Crossing(amqp::Loop& loop, const Options& options, const ConnectOptions& local,
                   decltype(BrokerOptions::log) log, Cards& cards)
    : dir_(local.dir),
      ground_(ground_of(loop, options, local, std::move(log))),
      cards_(cards),
      confirms_(loop, ground_.mq.fd(), [this] {
        ground_.mq.poll();
        confirms_.arm();
      }) {
  confirms_.arm();
  const Client& mq = ground_.mq;
  if (options.queue) {
    queue_ = mq.queue(*options.queue);
  } else if (options.type || !mq.find_exchange(*options.exchange)) {
    exchange_ = mq.exchange(*options.exchange, options.type.value_or(ExchangeType::topic));
  } else {
    exchange_ = mq.exchange(*options.exchange);
  }
  if (options.to) {
    add_outbound();
  }
  if (options.from) {
    add_inbound();
  }
}

Card& Crossing::card(const std::string& name, const Url& url, const std::string& queue) {
  return cards_.try_emplace(name, dir_, Status{name, url.shown(), queue}).first->second;
}

std::vector<std::string> Crossing::keys_for(ExchangeType type) const {
  const std::vector<std::string>& patterns = ground_.options.patterns;
  const bool has_keys = type == ExchangeType::direct || type == ExchangeType::topic;
  if (patterns.empty() ? type == ExchangeType::direct : !has_keys) {
    throw Error(Errc::invalid_argument,
                fmt::format("bridge {} is for a {} exchange, {}", in_quotes(ground_.options.name),
                            to_string(type),
                            has_keys ? "which has no pattern for all keys; name each key to carry"
                                     : "which ignores keys; leave out the patterns"));
  }
  return patterns.empty() ? std::vector<std::string>{has_keys ? "#" : ""} : patterns;
}

/// The queue that keeps what the exchange routes, whether the bridge runs or not.
Queue Crossing::subscription(const std::string& name) const {
  const Client& mq = ground_.mq;
  const std::vector<std::string> keys = keys_for(exchange_->type());
  Queue queue = mq.queue(name, own_queue);
  for (const std::string& key : keys) {
    queue.bind(*exchange_, key);
  }
  // An earlier run may have had other patterns.
  for (const Binding& old : mq.bindings()) {
    if (old.kind == Binding::Kind::queue && old.destination == name &&
        (old.exchange != exchange_->name() || std::ranges::count(keys, old.key) == 0)) {
      queue.unbind(mq.exchange(old.exchange), old.key, old.arguments);
    }
  }
  return queue;
}

void Crossing::add_outbound() {
  const Options& options = ground_.options;
  const std::string name = options.name + ".out";
  const std::string source = options.queue.value_or(fmt::format("{}{}", queue_prefix, name));
  Card& own = card(name, *options.to, source);
  Outbound::Route route{
      .source = queue_ ? *queue_ : subscription(source),
      .exchange = options.to_exchange.value_or(options.to_key ? "" : options.exchange.value_or("")),
      .key = options.to_key,
      .origin = options.exchange};
  if (exchange_ && !route.exchange.empty()) {
    route.type = exchange_->type();
  } else if (queue_ && route.exchange.empty() && !route.key) {
    route.key = source;
  }
  if (!options.no_replies) {
    const std::string far = fmt::format("{}{}.{}.replies", queue_prefix, ground_.site.name(), name);
    route.replies = {far, [this, name, far] {
                       if (!out_replies_) {
                         const Url& url = *ground_.options.to;
                         out_replies_ = std::make_unique<Inbound>(
                             ground_, card(name + ".replies", url), url,
                             Inbound::Route{.queue = far,
                                            .destination = ground_.mq.exchange("").publisher(),
                                            .carries_replies = true});
                       }
                     }};
  }
  out_ = std::make_unique<Outbound>(ground_, own, *options.to, std::move(route));
}

void Crossing::add_inbound() {
  const Options& options = ground_.options;
  const std::string name = options.name + ".in";
  Card& own = card(name, *options.from);
  Inbound::Route route{
      .queue = options.from_queue.value_or(
          options.subscribes() ? fmt::format("{}{}.{}", queue_prefix, ground_.site.name(), name)
                               : options.queue.value_or("")),
      .key = options.key,
      .destination = queue_ ? queue_->publisher() : exchange_->publisher(),
      .destination_exchange = options.exchange};
  if (options.subscribes()) {
    route.exchange = options.from_exchange ? options.from_exchange : options.exchange;
    route.type = exchange_ ? exchange_->type() : options.type.value_or(ExchangeType::topic);
    route.keys = keys_for(route.type);
  }
  if (!options.no_replies) {
    const std::string near = fmt::format("{}{}.replies", queue_prefix, name);
    route.replies = {near, [this, name, near] {
                       if (!in_replies_) {
                         const Url& url = *ground_.options.from;
                         in_replies_ = std::make_unique<Outbound>(
                             ground_, card(name + ".replies", url, near), url,
                             Outbound::Route{.source = ground_.mq.queue(near, own_queue),
                                             .carries_replies = true});
                       }
                     }};
    // Replies may have come while the bridge was away.
    if (!ground_.mq.exchange("").route(near).empty()) {
      route.replies->open();
    }
  }
  in_ = std::make_unique<Inbound>(ground_, own, *options.from, std::move(route));
}

void Crossing::check() const {
  // An old handle never reaches a new one of the same name, so these throw.
  if (queue_) {
    queue_->options();
  } else {
    exchange_->route("");
  }
}

void Crossing::finish(const amqp::Task& then) {
  const auto left = std::make_shared<int>(1);
  const auto count_down = [left, then] {
    if (--*left == 0) {
      then();
    }
  };
  for (Flow* flow : {out_.get(), out_replies_.get(), in_.get(), in_replies_.get()}) {
    if (flow != nullptr) {
      ++*left;
      flow->finish(count_down);
    }
  }
  count_down();
}

}  // namespace warren::bridge
