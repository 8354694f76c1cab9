#include "amqp/consuming.hpp"

namespace warren::amqp {

namespace {

constexpr std::size_t most_polled_queues = 256;

std::int64_t priority_in(FieldTable given, std::string_view description) {
  const Table fields = given.decode();
  const Value* priority = find_field(fields, "x-priority");
  if (priority != nullptr && !is_integer(priority->type())) {
    refuse(Reply::precondition_failed, "invalid arg 'x-priority' for {}: {{unacceptable_type,{}}}",
           description, to_string(priority->type()));
  }
  return priority != nullptr ? priority->as_int() : 0;
}

}  // namespace

class Consuming::Subscriber final : public Recipient,
                                    public std::enable_shared_from_this<Subscriber> {
 public:
  Subscriber(Consuming& owner, const KnownQueue& from, Consumer consumer, const Request& request)
      : Recipient(from, std::move(consumer), request.priority, owner.prefetch_),
        source(from),
        owner_(owner),
        link_(owner.channel_.peer().link()),
        tag_(request.tag),
        no_ack_(request.no_ack) {}

  const KnownQueue source;

 private:
  bool has_room() const override {
    // One that does not ack adds nothing to the channel's prefetch, but waits while that is used
    // up.
    return link_.has_room() && !is_at_prefetch() && owner_.deliveries().has_room();
  }

  void take(Delivery&& delivery) override {
    owner_.deliveries().send(BasicDeliver{tag_, 0, false, {}, {}}, std::move(delivery), source,
                             no_ack_, no_ack_ ? nullptr : shared_from_this());
  }

  void lose() override {
    if (owner_.channel_.peer().greeting().wants_cancels) {
      owner_.channel_.send(BasicCancel{tag_, true});
    }
    owner_.remove(tag_);
  }

  Consuming& owner_;
  Link& link_;
  std::string tag_;
  bool no_ack_;
};

Consuming::Consuming(Conversation& channel) : channel_(channel) {
  deliveries_.emplace(channel, [this] {
    std::vector<Member*> members;
    members.reserve(subscribers_.size());
    for (const auto& [tag, subscriber] : subscribers_) {
      members.push_back(subscriber.get());
    }
    Member::resume_in_turn(std::move(members));
  });
}

Consuming::~Consuming() {
  // In this order, so that the next single active consumer gets the requeued messages first.
  deliveries_.reset();
  cancel_all();
}

void Consuming::abandon() {
  deliveries().abandon();
  cancel_all();
}

void Consuming::cancel_all() {
  while (!subscribers_.empty()) {
    remove(subscribers_.begin()->first);
  }
}

void Consuming::carry_out(const BasicQos& method) {
  if (method.prefetch_size != 0) {
    refuse(Reply::not_implemented, "prefetch_size!=0 ({})", method.prefetch_size);
  }
  if (method.global) {
    deliveries().set_prefetch(method.prefetch_count);
  } else {
    prefetch_ = method.prefetch_count;
    deliveries().set_prefetch(0);
  }
  channel_.send(BasicQosOk{});
}

void Consuming::carry_out(const BasicConsume& method) {
  if (subscribers_.contains(method.consumer)) {
    refuse(Reply::not_allowed, "attempt to reuse consumer tag '{}'", method.consumer);
  }
  const QueueLookup lookup = channel_.peer().lookup(channel_.queue_named(method.queue));
  const Request request{
      method.consumer.empty() ? fresh_name("amq.ctag-") : std::string(method.consumer),
      method.no_ack, method.exclusive, method.no_wait,
      priority_in(method.arguments, lookup.description)};
  if (lookup.name == direct_reply_to) {
    consume_replies(request);
    return;
  }
  channel_.offload([lookup] { return KnownQueue(lookup.require()); },
                   [this, request](const KnownQueue& from) { subscribe(from, request); });
}

void Consuming::consume_replies(const Request& request) {
  if (!request.no_ack) {
    refuse(Reply::precondition_failed, "reply consumer cannot acknowledge");
  }
  if (!channel_.reply_queue.empty()) {
    refuse(Reply::precondition_failed, "reply consumer already set");
  }
  channel_.host().mappings.add(2);
  QueueDeclare exclusive{};
  exclusive.exclusive = true;
  // The consumer has the only handle, so the queue goes with it.
  channel_.offload(
      [client = channel_.peer().client(), name = fresh_name(reply_queue_prefix),
       options = QueueDeclaration(exclusive, {}).for_new()] {
        return KnownQueue(client.queue(name, options));
      },
      [this, request](const KnownQueue& replies) {
        subscribe(replies, request);
        channel_.reply_queue = replies.queue.name();
      });
}

void Consuming::subscribe(const KnownQueue& from, const Request& request) {
  Peer& peer = channel_.peer();
  const std::string description = peer.describe_queue(from.queue.name());
  if (from.traits.quorum && deliveries().prefetch() != 0) {
    refuse(Reply::not_implemented, "{} does not support global qos", description);
  }
  const auto refuse_exclusive = [&] {
    refuse(Reply::access_refused, "{} in exclusive use", description);
  };
  if (request.exclusive && from.traits.single_active) {
    refuse_exclusive();
  }
  Consumer consumer;
  try {
    consumer = from.queue.consumer({.wait = Wait::sleep, .exclusive = request.exclusive});
  } catch (const Error& error) {
    if (error.code() == Errc::denied) {
      refuse_exclusive();
    }
    throw;
  }
  const auto subscriber = std::make_shared<Subscriber>(*this, from, std::move(consumer), request);
  channel_.host().rotations.join(*subscriber, from.traits);
  subscribers_.emplace(request.tag, subscriber);
  peer.consumers.insert(subscriber.get());
  channel_.answer(request.no_wait, BasicConsumeOk{request.tag});
}

void Consuming::remove(const std::string& tag) {
  const auto entry = subscribers_.extract(tag);
  Subscriber& subscriber = *entry.mapped();
  subscriber.leave();
  channel_.peer().consumers.erase(&subscriber);
  if (subscriber.source.queue.name() == channel_.reply_queue) {
    channel_.reply_queue.clear();
  }
}

void Consuming::carry_out(const BasicCancel& method) {
  const std::string tag(method.consumer);
  const auto known = subscribers_.find(tag);
  const auto subscriber = known != subscribers_.end() ? known->second : nullptr;
  if (subscriber) {
    remove(tag);
  }
  if (!subscriber || !subscriber->source.traits.auto_delete) {
    channel_.answer(method.no_wait, BasicCancelOk{tag});
    return;
  }
  // Looking for a deserted queue deletes it, so that it is gone before the answer.
  channel_.offload([lookup = channel_.peer().lookup(
                        subscriber->source.queue.name())] { return lookup.find_any().has_value(); },
                   [this, tag, no_wait = method.no_wait](bool) {
                     channel_.answer(no_wait, BasicCancelOk{tag});
                   });
}

void Consuming::carry_out(const BasicGet& method) {
  auto& polled = channel_.peer().polled;
  const std::string name = channel_.queue_named(method.queue);
  if (const auto known = polled.find(name); known != polled.end()) {
    if (!is_deleted(known->second.queue)) {
      get(known->second, method.no_ack);
      return;
    }
    polled.erase(known);
  }
  channel_.offload([lookup = channel_.peer().lookup(name)] { return KnownQueue(lookup.require()); },
                   [this, &polled, no_ack = method.no_ack](const KnownQueue& from) {
                     if (polled.size() == most_polled_queues) {
                       polled.erase(polled.begin());
                     }
                     polled.insert_or_assign(from.queue.name(), from);
                     get(from, no_ack);
                   });
}

void Consuming::get(const KnownQueue& from, bool no_ack) {
  if (from.traits.quorum && from.traits.single_active) {
    refuse(Reply::resource_locked,
           "cannot obtain access to locked {}. basic.get operations are not supported by quorum "
           "queues with single active consumer",
           channel_.peer().describe_queue(from.queue.name()));
  }
  if (!channel_.peer().link().is_open()) {
    return;
  }
  if (channel_.peer().has_dead_letters_on_way(from.queue.name())) {
    channel_.after_dead_letters([=, this] { get(from, no_ack); });
  } else if (Delivery message = from.queue.get()) {
    deliveries().send(BasicGetOk{0, false, {}, {}, message_count(from.queue.stats())},
                      std::move(message), from, no_ack);
  } else {
    channel_.send(BasicGetEmpty{});
  }
}

}  // namespace warren::amqp
