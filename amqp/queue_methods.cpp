#include "amqp/queue_methods.hpp"

#include "amqp/exchange_methods.hpp"

namespace warren::amqp {

namespace {

void answer_declared(Conversation& channel, bool no_wait, const Queue& queue) {
  channel.last_queue = queue.name();
  if (!no_wait) {
    channel.after_dead_letters([&channel, queue] {
      const QueueStats stats = stats_unless_deleted(queue);
      channel.send(QueueDeclareOk{queue.name(), message_count(stats), as_count(stats.consumers)});
    });
  }
}

struct Declared {
  Queue queue;
  bool has_changed;
};

Declared declare(const QueueLookup& lookup, const QueueDeclaration& declaration) {
  const QueueOptions fresh = declaration.for_new();
  const auto existing = lookup.find();
  if (!existing) {
    try {
      return {lookup.client.queue(lookup.name, fresh), true};
    } catch (const Error& error) {
      if (error.code() == Errc::not_found) {
        refuse(Reply::access_refused, "{}", error.what());  // The name is of the broker's kind.
      }
      if (error.code() == Errc::denied) {
        lookup.refuse_locked();  // Another connection was quicker.
      }
      throw;
    }
  }
  const QueueOptions current = existing->options();
  if (current.exclusive.value_or(false) != fresh.exclusive) {
    lookup.refuse_locked();
  }
  if (const QueueOptions added = declaration.for_existing(current); added != QueueOptions()) {
    const Queue queue = lookup.client.queue(lookup.name, added);
    return {queue, queue.options() != current};
  }
  return {*existing, false};
}

/// Any declaration of a requester's reply queue asks only whether the requester is still there.
/// One of the bare name asks whether the broker has direct replies.
void ask_after_requester(Conversation& channel, const std::string& name, bool no_wait) {
  const Peer& peer = channel.peer();
  if (name != direct_reply_to && peer.client().exchange("").route(name).empty()) {
    refuse_missing(peer.describe_queue(name));
  }
  channel.answer(no_wait, QueueDeclareOk{name, 0, 1});
}

template <class Ok, class Method>
void rebind_queue(Conversation& channel, const Method& method, bool no_wait) {
  constexpr bool binds = std::is_same_v<Method, QueueBind>;
  Peer& peer = channel.peer();
  const QueueLookup lookup = peer.lookup(channel.queue_named(method.destination));
  const std::string source = named_exchange(method.source);
  const std::string key(method.destination.empty() && method.key.empty() ? lookup.name
                                                                         : method.key);
  if (binds) {
    peer.require_exchange(source);
  }
  channel.offload(
      [=, given = method.arguments.decode()] {
        const std::optional<Queue> queue = binds ? lookup.require() : lookup.find();
        const bool is_durable = queue && queue->options().durable == true;
        if (binds) {
          queue->bind(lookup.client.exchange(source), key, given);
        } else if (queue && lookup.client.find_exchange(source)) {
          queue->unbind(lookup.client.exchange(source), key, given);
        }
        return is_durable;
      },
      channel.answering(no_wait, Ok{}));
}

/// The messages that a purge or a deletion removed.
struct Removed {
  std::size_t count = 0;
  bool is_durable = false;
};

Removed remove(const QueueLookup& lookup, const RemoveOptions& conditions) {
  const auto queue = lookup.find();
  try {
    const bool is_durable = queue && queue->options().durable == true;
    return {queue ? queue->remove(conditions) : 0, is_durable};
  } catch (const Error& error) {
    if (error.code() == Errc::conflict) {
      const bool is_used =
          conditions.if_unused && (!conditions.if_empty || queue->stats().consumers != 0);
      refuse(Reply::precondition_failed, "{} {}", lookup.description,
             is_used ? "in use" : "not empty");
    }
    if (error.code() != Errc::not_found) {
      throw;
    }
    return {};
  }
}

}  // namespace

void carry_out(Conversation& channel, const QueueDeclare& method) {
  const bool no_wait = method.no_wait;
  std::string name = method.passive ? channel.queue_named(method.queue) : clean_name(method.queue);
  if (name == direct_reply_to || name.starts_with(reply_queue_prefix)) {
    ask_after_requester(channel, name, no_wait);
    return;
  }
  if (method.passive) {
    channel.offload(
        [lookup = channel.peer().lookup(name)] { return lookup.require(); },
        [&channel, no_wait](const Queue& queue) { answer_declared(channel, no_wait, queue); });
    return;
  }
  check_unreserved("queue", name);
  const QueueLookup lookup = channel.peer().lookup(name.empty() ? fresh_name("amq.gen-") : name);
  const QueueDeclaration declaration(method, lookup.description);
  channel.offload([=] { return declare(lookup, declaration); },
                  [&channel, no_wait, options = declaration.for_new()](const Declared& outcome) {
                    const Queue& queue = outcome.queue;
                    if (options.exclusive == true) {
                      channel.peer().own(queue);
                    }
                    if (QueueTraits(options).quorum) {
                      channel.host().quorum_queues.insert(queue.name());
                    } else {
                      channel.host().quorum_queues.erase(queue.name());
                    }
                    channel.once_safe(
                        outcome.has_changed && options.durable == true && !no_wait,
                        [&channel, no_wait, queue] { answer_declared(channel, no_wait, queue); });
                  });
}

void carry_out(Conversation& channel, const QueueBind& method) {
  rebind_queue<QueueBindOk>(channel, method, method.no_wait);
}

void carry_out(Conversation& channel, const QueueUnbind& method) {
  rebind_queue<QueueUnbindOk>(channel, method, false);
}

void carry_out(Conversation& channel, const QueuePurge& method) {
  channel.offload(
      [lookup = channel.peer().lookup(channel.queue_named(method.queue))] {
        const Queue queue = lookup.require();
        return Removed{queue.purge(), queue.options().durable == true};
      },
      [&channel, no_wait = method.no_wait](const Removed& removed) {
        channel.answering(no_wait, QueuePurgeOk{as_count(removed.count)})(removed.is_durable);
      });
}

void carry_out(Conversation& channel, const QueueDelete& method) {
  const QueueLookup lookup = channel.peer().lookup(channel.queue_named(method.queue));
  channel.offload(
      [lookup, conditions = RemoveOptions{method.if_unused, method.if_empty}] {
        return remove(lookup, conditions);
      },
      [&channel, name = lookup.name, no_wait = method.no_wait](const Removed& removed) {
        channel.peer().polled.erase(name);
        channel.host().quorum_queues.erase(name);
        channel.host().rotations.check(name);
        channel.answering(no_wait, QueueDeleteOk{as_count(removed.count)})(removed.is_durable);
      });
}

}  // namespace warren::amqp
