#include "admin.hpp"

#include <fmt/core.h>

#include "descriptor.hpp"
#include "text.hpp"
#include "verbs.hpp"

namespace warren::cli {

Queue open_queue(const Client& mq, const Invocation& args) {
  Queue queue = mq.queue(*args.queue);
  if (queue.created()) {
    note(fmt::format("created queue {}", in_quotes(queue.name())));
  }
  return queue;
}

Exchange open_exchange(const Client& mq, const Invocation& args) {
  if (args.exchange_type == ExchangeType::direct) {
    return mq.direct(*args.exchange);
  }
  if (args.exchange_type == ExchangeType::topic) {
    return mq.topic(*args.exchange);
  }
  if (args.exchange_type == ExchangeType::fanout) {
    return mq.fanout(*args.exchange).exchange();
  }
  return mq.exchange(*args.exchange);
}

void declare_queue(const Client& mq, const Invocation& args) {
  mq.queue(*args.queue, args.queue_options);
}

void purge_queue(const Client& mq, const Invocation& args) {
  write_output(fmt::format("{}\n", mq.existing_queue(*args.queue).purge()));
}

void delete_queue(const Client& mq, const Invocation& args) {
  mq.existing_queue(*args.queue).remove();
}

void declare_exchange(const Client& mq, const Invocation& args) { open_exchange(mq, args); }

void delete_exchange(const Client& mq, const Invocation& args) {
  mq.exchange(*args.exchange).remove();
}

void bind(const Client& mq, const Invocation& args) {
  // The exchange comes first, so that a slip in its name leaves no new queue behind.
  const Exchange exchange = open_exchange(mq, args);
  open_queue(mq, args).bind(exchange, args.key);
}

void unbind(const Client& mq, const Invocation& args) {
  const Exchange exchange = mq.exchange(*args.exchange);
  mq.existing_queue(*args.queue).unbind(exchange, args.key);
}

}  // namespace warren::cli
