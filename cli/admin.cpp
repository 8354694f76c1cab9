#include "admin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "config/plan.hpp"
#include "consent.hpp"
#include "descriptor.hpp"
#include "note.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "text/display.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

config::Topology::Binding binding_in(const Invocation& args) {
  return {args.to_exchange.has_value(), args.to_exchange ? *args.to_exchange : *args.queue,
          args.key.value_or(""), args.headers};
}

}  // namespace

Queue open_queue(const Client& mq, const Invocation& args) {
  Queue queue = mq.queue(*args.queue);
  if (queue.created()) {
    note(
        fmt::format("created queue {}{}", in_quotes(queue.name()),
                    !args.exchange && mq.find_exchange(queue.name())
                        ? "; for the exchange of that name, use `publish --exchange` or `subscribe`"
                        : ""));
  }
  return queue;
}

Exchange open_exchange(const Client& mq, const Invocation& args) {
  if (!args.exchange_type && !args.exchange->empty() && !mq.find_exchange(*args.exchange)) {
    throw Error(Errc::not_found,
                fmt::format("exchange {} does not exist; to declare it, add --type and one of "
                            "direct, fanout, topic or headers",
                            in_quotes(*args.exchange)));
  }
  return args.exchange_type
             ? mq.exchange(*args.exchange, *args.exchange_type, args.exchange_options)
             : mq.exchange(*args.exchange);
}

void check_arguments(const Exchange& exchange, const Invocation& args) {
  if (!args.headers.empty() && exchange.type() != ExchangeType::headers) {
    throw Error(Errc::invalid_argument,
                fmt::format("exchange {} is {}, so it matches no headers; leave them out, or use a "
                            "headers exchange",
                            in_quotes(exchange.name()), to_string(exchange.type())));
  }
}

void declare_queue(const Client& mq, const Invocation& args) {
  mq.queue(*args.queue, args.queue_options);
}

void purge_queue(const Client& mq, const Invocation& args) {
  const Queue queue = mq.existing_queue(*args.queue);
  ask_first(args, fmt::format("Drop the {} of queue {}?",
                              counted(queue.stats().ready, "unclaimed message"),
                              in_quotes(queue.name())));
  write_output(fmt::format("{}\n", queue.purge()));
}

void move_messages(const Client& mq, const Invocation& args) {
  const StopOnSignal signals(mq);
  const Queue from = mq.existing_queue(*args.queue);
  const auto to = args.target ? std::optional(mq.existing_queue(*args.target)) : std::nullopt;
  const QueueStats before = from.stats();
  const std::size_t most = args.count.value_or(SIZE_MAX);
  auto moving = std::async(std::launch::async,
                           [&] { return to ? from.move_to(*to, most) : from.move_back(most); });
  {
    Progress progress("moved");
    while (moving.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      const std::uint64_t done = from.stats().acked - before.acked;
      progress.update(done, done, std::min<std::size_t>(most, before.ready));
    }
  }
  const std::size_t moved = moving.get();
  if (stop_signal() != 0) {
    note(fmt::format("stopped after {}", counted(moved, "message")));
    die_of_stop_signal();
  }
  write_output(fmt::format("{}\n", moved));
}

void delete_queue(const Client& mq, const Invocation& args) {
  // This goes through the daemon alone, since a damaged queue cannot be attached to.
  const QueueStats stats = mq.queues(*args.queue).at(0).stats;
  ask_first(args, fmt::format("Delete queue {}, which has {} and {}?", in_quotes(*args.queue),
                              counted(stats.ready + stats.held, "message"),
                              counted(stats.consumers, "consumer")));
  if (args.conditions.if_unused || args.conditions.if_empty) {
    mq.existing_queue(*args.queue).remove(args.conditions);
  } else {
    mq.remove_queue(*args.queue);
  }
}

void declare_exchange(const Client& mq, const Invocation& args) { open_exchange(mq, args); }

void delete_exchange(const Client& mq, const Invocation& args) {
  const ExchangeInfo exchange = mq.exchanges(*args.exchange).at(0);
  ask_first(args, fmt::format("Delete exchange {}, which has {}?", in_quotes(exchange.name),
                              counted(exchange.bindings, "binding")));
  if (!args.conditions.if_unused) {
    mq.exchange(exchange.name).remove();
  } else if (!mq.exchange(exchange.name).remove_if_unused()) {
    throw Error(Errc::conflict,
                fmt::format("exchange {} is in use by bindings, so it stays; unbind them first",
                            in_quotes(exchange.name)));
  }
}

void bind(const Client& mq, const Invocation& args) {
  // The exchange comes first, so that a slip in its name leaves no new queue behind.
  const Exchange exchange = open_exchange(mq, args);
  check_arguments(exchange, args);
  if (args.queue) {
    open_queue(mq, args);
  }
  config::bind(mq, exchange, binding_in(args));
}

void unbind(const Client& mq, const Invocation& args) {
  config::unbind(mq, mq.exchange(*args.exchange), binding_in(args));
}

}  // namespace warren::cli
