#include "client/sender.hpp"

#include "shm/expiry.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

namespace {

bool expires(const PublishOptions* options) {
  return options != nullptr && options->ttl != Timeout();
}

}  // namespace

Sender::Sender(std::shared_ptr<Session> session, std::shared_ptr<shm::Segment> queue, Tenure tenure,
               std::shared_ptr<void> ownership)
    : generation_(session->board().broker().generation),
      seen_generation_(session->board().generation() - 1),
      session_(std::move(session)),
      ownership_(std::move(ownership)),
      queue_(std::make_unique<Outlet>(std::move(queue), tenure)),
      fixed_outlets_{queue_.get()} {}

Sender::Sender(std::shared_ptr<Session> session, std::string exchange, std::string_view key,
               Tenure tenure)
    : generation_(session->board().broker().generation),
      seen_generation_(session->board().generation() - 1),
      session_(std::move(session)),
      router_(std::make_unique<Router>(*session_, std::move(exchange), tenure)),
      key_(key) {
  check_length("routing key", key);
}

Sender::~Sender() = default;

void Sender::refresh() {
  only_ = nullptr;
  fixed_current_ = false;
  // Read before the routes, so that a change which they miss changes it again.
  const std::uint64_t generation = session_->board().generation();
  if (session_->board().retired()) {
    session_->board().fail_retired();
  }
  if (router_) {
    router_->refresh();
  }
  seen_generation_ = generation;
}

Router& Sender::router() const {
  if (!router_) [[unlikely]] {
    fail(Errc::invalid_argument,
         "the publisher of queue {:?} takes no key; leave it out, or publish to an exchange",
         queue_->queue->name());
  }
  return *router_;
}

const Route& Sender::resolve(const Key& key) {
  if (!is_current()) [[unlikely]] {
    refresh();
  }
  if (key) {
    return router().route(*key);
  }
  if (!fixed_current_) [[unlikely]] {
    fix_route();
  }
  return fixed_;
}

const Route& Sender::resolve(const Key& key, const PublishOptions* options) {
  const Route& route = resolve(key);
  if (options != nullptr && (!options->more_keys.empty() ||
                             (!options->headers.empty() && router_ && router_->reads_headers())))
      [[unlikely]] {
    return router().route(key.value_or(key_), *options);
  }
  return route;
}

bool Sender::is_outdated(const Route& route) {
  return !route.outlets.empty() && std::ranges::all_of(route.outlets, [](Outlet* outlet) {
    return outlet->queue->deleted();
  });
}

void Sender::fix_route() {
  if (router_) {
    const Route& route = router_->route(key_);
    fixed_outlets_.assign(route.outlets.begin(), route.outlets.end());
    fixed_envelope_.assign(reinterpret_cast<const char*>(route.envelope.data()),
                           route.envelope.size());
  }
  fixed_ = {fixed_outlets_, fixed_envelope_};
  only_ = fixed_outlets_.size() == 1 ? &fixed_outlets_[0]->producer : nullptr;
  fixed_current_ = true;
}

Bytes Sender::envelope_of(const Route& route, const PublishOptions* options) {
  return options != nullptr && has_properties(*options)
             ? envelope_.properties(route.envelope, *options)
             : route.envelope;
}

Sent Sender::send(Key key, shm::Draft draft, const PublishOptions* options, Deadline deadline,
                  const Lent* lent, const Route* given) {
  const bool own_envelope = !draft.envelope.empty();
  const Skip skip{router_ != nullptr, options != nullptr && options->skip_full,
                  options != nullptr && options->skip_refused};
  for (Backoff backoff;;) {
    const Route& route = given != nullptr ? *given : resolve(key, options);
    if (lent != nullptr) {
      draft = lent->draft(draft.body.size(), route.outlets.size());
    }
    if (expires(options)) {
      draft.expiry = shm::expiry_after(options->ttl.value_or({}));
    }
    if (!own_envelope) {
      draft.envelope = envelope_of(route, options);
    }
    const Sent sent = fan_out(route.outlets, draft, skip);
    if (sent.reached != 0) [[likely]] {
      return sent;
    }
    if (!sent.refusal && router_ && given == nullptr && is_outdated(route)) {
      refresh();
      continue;
    }
    if (route.outlets.empty()) {
      router_->count_unroutable();
      return {0, {options != nullptr && options->mandatory ? Errc::unroutable : Errc::ok}};
    }
    if (!sent.refusal.is_worth_waiting() || !backoff.wait(deadline)) {
      return sent;
    }
  }
}

void Sender::raise(const Refusal& refusal, Key key) const {
  if (refusal.code == Errc::unroutable) {
    fail(Errc::unroutable,
         "no queue is bound to exchange {:?} for key {:?}, and the message is mandatory; {} first",
         router_->exchange(), key.value_or(key_),
         router_->exchange().empty() ? "declare a queue of that name" : "bind one");
  }
  refusal.raise();
}

Sent Sender::publish(Key key, const shm::Draft& draft, const PublishOptions* options,
                     const Lent* lent) {
  const Deadline deadline(session_->resolve(options != nullptr ? options->timeout : Timeout()));
  const Sent sent = send(key, draft, options, deadline, lent);
  if (sent.refusal) [[unlikely]] {
    raise(sent.refusal, key);
  }
  return sent;
}

std::size_t Sender::try_spread(const Key& key, Bytes body, const PublishOptions* options) {
  const Route& route = resolve(key, options);
  return !expires(options) && try_append_to_all(route.outlets, body, envelope_of(route, options))
             ? route.outlets.size()
             : 0;
}

[[gnu::flatten]] std::size_t Sender::publish_slowly(const Key& key, Bytes body,
                                                    const PublishOptions* options) {
  const std::size_t reached = try_spread(key, body, options);
  return reached != 0 ? reached : publish(key, {body}, options).reached;
}

std::size_t Sender::append_run(Key key, std::span<const Bytes> bodies,
                               const PublishOptions* options) {
  const Route& route = resolve(key, options);
  if (route.outlets.size() != 1 || expires(options)) {
    return 0;
  }
  const Bytes envelope = envelope_of(route, options);
  shm::Producer& producer = route.outlets[0]->producer;
  const std::size_t count = producer.hold_lane() ? producer.append_run(bodies, envelope) : 0;
  if (count == 0) {
    producer.cancel();
  } else {
    producer.notify(count);
  }
  return count;
}

std::size_t Sender::publish_batch(Key key, std::span<const Bytes> bodies,
                                  const PublishOptions* options) {
  std::size_t sent = 0;
  try {
    while ((sent += append_run(key, bodies.subspan(sent), options)) < bodies.size()) {
      publish(key, {bodies[sent]}, options);
      ++sent;
    }
  } catch (const Error& error) {
    throw Error(error.code(),
                text("{} ({} of the batch's {} messages were published)", error.what(), sent,
                     bodies.size()),
                sent);
  }
  return sent;
}

Receipt Sender::offer_on(const Route& route, const Key& key, Bytes body,
                         const PublishOptions& options) {
  const bool to_all = !route.outlets.empty() && !expires(&options) &&
                      try_append_to_all(route.outlets, body, envelope_of(route, &options));
  const Refusal refusal =
      to_all ? Refusal()
             : send(key, {body}, &options, Deadline(shm::Duration(0)), nullptr, &route).refusal;
  if (refusal && refusal.code != Errc::full) {
    raise(refusal, key);
  }
  Receipt receipt{.blocked = static_cast<bool>(refusal)};
  receipt_queues_.clear();
  for (const Outlet* outlet : route.outlets) {
    const bool has_it = to_all || (!refusal && outlet->reserved);
    receipt.matched += has_it || !outlet->queue->deleted() ? 1 : 0;
    if (has_it) {
      receipt.durable |= outlet->queue->header().durable.load(shm::acquire) != 0;
      receipt_queues_.emplace_back(outlet->queue->name());
    }
  }
  receipt.reached = receipt_queues_.size();
  receipt.queues = receipt_queues_;
  return receipt;
}

Receipt Sender::offer(const Key& key, Bytes body, const PublishOptions& options) {
  for (;; refresh()) {
    const Route& route = resolve(key, &options);
    const Receipt receipt = offer_on(route, key, body, options);
    if (receipt.reached != 0 || !is_outdated(route) || !router_) {
      return receipt;
    }
  }
}

Receipt Sender::offer_to(std::span<const std::string_view> queues, std::string_view key, Bytes body,
                         const PublishOptions& options) {
  if (!is_current()) {
    refresh();
  }
  return offer_on(router().route_to(queues, key), key, body, options);
}

Lent* Sender::lend(std::size_t bytes, Deadline deadline, Refusal& refusal) {
  if (queue_ && queue_->queue->deleted()) {
    shm::fail_deleted(queue_->queue->name());
  }
  for (Backoff backoff;;) {
    Lent* lent = lender_.lend(resolve({}).outlets, bytes, refusal);
    if (lent != nullptr || !refusal.is_worth_waiting() || !backoff.wait(deadline)) {
      return lent;
    }
  }
}

std::size_t Sender::publish_lent(Lent& lent, std::size_t used, const PublishOptions* options) {
  if (used > lent.bytes.size()) {
    fail(Errc::invalid_argument, "cannot publish {} bytes of a loan of {}; ask for a larger loan",
         used, lent.bytes.size());
  }
  const Sent sent = publish({}, {lent.bytes.first(used)}, options, &lent);
  if (sent.adopted) {
    lent.queue.reset();
  }
  return sent.reached;
}

void Sender::prepare() {
  for (Outlet* outlet : resolve({}).outlets) {
    outlet->producer.prepare();
  }
}

}  // namespace warren::detail
