#include <warren/exchange.hpp>

#include "client/dispatcher.hpp"
#include "client/mover.hpp"
#include "client/peek.hpp"
#include "client/queue_handle.hpp"
#include "client/requester.hpp"
#include "shm/census.hpp"
#include "shm/expiry.hpp"
#include "shm/fail.hpp"

namespace warren {

using detail::Sender;
using detail::Verb;

namespace detail {

QueueHandle::QueueHandle(Attachment attachment, std::weak_ptr<Dispatcher> dispatcher)
    : attachment_(std::move(attachment)), dispatcher_(std::move(dispatcher)) {}

QueueHandle::~QueueHandle() = default;

std::shared_ptr<Dispatcher> QueueHandle::dispatcher() const {
  auto dispatcher = dispatcher_.lock();
  if (!dispatcher) {
    fail(Errc::invalid_state,
         "the Client of queue {:?} is gone, so nothing would call a handler; keep it, and run it",
         segment().name());
  }
  return dispatcher;
}

std::string QueueHandle::call(Bytes request, Timeout timeout) {
  return requesters_.with(
      [&] { return std::make_unique<Requester>(attachment_, Sender::Tenure::earn); },
      [&](Requester& requester) {
        Delivery reply;
        const Refusal refusal = requester.call(request, reply, timeout);
        if (refusal.code == Errc::timeout) {
          fail(Errc::timeout,
               "no reply came from queue {:?} within {}; it has {} consumers; start a responder, "
               "or allow more time",
               segment().name(), duration_text(session().resolve(timeout)),
               shm::count_consumers(segment()));
        }
        if (refusal.code == Errc::remote) {
          fail(Errc::remote, "the responder of queue {:?} failed: {:?}", segment().name(),
               reply.text());
        }
        if (refusal) {
          refusal.raise();
        }
        return std::string(reply.text());
      });
}

Delivery QueueHandle::get(Ack ack) {
  Delivery delivery;
  const std::lock_guard lock(getting_);
  Source::Pointer& source = getters_.at(shm::raw(ack));
  if (!source) {
    source = attachment_.open({.ack = ack}, shm::Role::worker, nullptr);
  }
  shm::mark_used(segment());
  const bool taken = source->try_claim(delivery);
  source->reader().rest();
  if (taken) {
    shm::rewatch_expiry(segment());
  }
  if (!taken && source->reader().deleted()) {
    shm::fail_deleted(segment().name());
  }
  if (!taken && session().board().retired()) {
    session().board().fail_retired();
  }
  return delivery;
}

Queue private_queue(const Context& context, const QueueOptions& options) {
  return Queue(make_fork_bound<QueueHandle>(Attachment::make_private(context.session, options),
                                            context.dispatcher),
               true);
}

}  // namespace detail

namespace {

shm::Segment& living(const detail::QueueHandle& queue) {
  if (queue.segment().deleted()) {
    shm::fail_deleted(queue.segment().name());
  }
  return queue.segment();
}

}  // namespace

detail::QueueHandle& Queue::handle() const { return detail::usable(handle_, "Queue"); }

[[gnu::flatten]] std::size_t Queue::publish(Bytes body) const {
  return handle().with_sender([&](Sender& sender) { return sender.publish(body); });
}

std::size_t Queue::publish(Bytes body, const PublishOptions& options) const {
  return handle().with_sender(
      [&](Sender& sender) { return sender.publish_slowly({}, body, &options); });
}

Publisher Queue::publisher() const {
  const auto& [session, queue, ownership] = handle().attachment();
  return Publisher(
      detail::make_fork_bound<Sender>(session, queue, Sender::Tenure::keep, ownership));
}

Consumer Queue::consumer(const ConsumeOptions& options) const {
  const detail::Attachment& queue = handle().attachment();
  return Consumer(std::make_unique<detail::Receiver>(queue.session, std::span(&queue, 1), options));
}

Delivery Queue::get(Ack ack) const { return handle().get(ack); }

Subscription Queue::subscribe(const ConsumeOptions& options, detail::Handler handler,
                              bool serves) const {
  return Subscription(
      handle().dispatcher()->subscribe(handle().attachment(), options, std::move(handler), serves));
}

std::string Queue::call(Bytes request, Timeout timeout) const {
  return handle().call(request, timeout);
}

void Queue::start_call(Bytes request, Timeout timeout, detail::ReplyHandler callback) const {
  handle().with_sender([&](Sender& sender) {
    handle_->dispatcher()->call(sender, request, timeout, std::move(callback));
  });
}

Caller Queue::caller() const {
  return Caller(std::make_unique<detail::Requester>(handle().attachment(), Sender::Tenure::keep));
}

const std::string& Queue::name() const { return handle().segment().name(); }

QueueOptions Queue::options() const { return living(handle()).options(); }

QueueStats Queue::stats() const { return shm::stats_of(living(handle())); }

std::vector<Message> Queue::peek(std::size_t max) const {
  return detail::peek(living(handle()), max);
}

std::size_t Queue::move_to(const Queue& queue, std::size_t max) const {
  return detail::move_messages(handle().attachment(), &queue.handle().attachment(), max);
}

std::size_t Queue::move_back(std::size_t max) const {
  return detail::move_messages(handle().attachment(), nullptr, max);
}

std::size_t Queue::purge() const {
  shm::Segment& queue = living(handle());
  const std::size_t purged = shm::Reader(queue, {.spends = true}).purge();
  queue.board().nudge(shm::Nudge::grew, queue.id());
  return purged;
}

std::size_t Queue::remove(const RemoveOptions& options) const {
  return handle()
      .session()
      .request(
          {.verb = Verb::delete_queue, .queue = handle_->segment().id(), .conditions = options})
      .id;
}

}  // namespace warren
