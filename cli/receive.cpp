#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <limits>
#include <set>
#include <stdexcept>
#include <vector>
#include <warren/inspector.hpp>

#include "admin.hpp"
#include "child.hpp"
#include "config/topology.hpp"
#include "hangup_watch.hpp"
#include "note.hpp"
#include "printer.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "text/display.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

constexpr std::size_t batch_size = 512;

std::size_t wanted(const Invocation& args) {
  return args.count.value_or(std::numeric_limits<std::size_t>::max());
}

/// A signal or a timeout is the ordinary end of a receiver, unless it had a count to reach.
void require_count(const Invocation& args, const Queue& queue, std::size_t received) {
  if (!args.count || received == *args.count) {
    return;
  }
  if (stop_signal() != 0) {
    die_of_stop_signal();
  }
  throw Error(
      Errc::timeout,
      fmt::format("timed out on {} after {} of {} messages; raise --timeout or lower --count",
                  args.exchange ? "exchange " + in_quotes(*args.exchange)
                                : "queue " + in_quotes(queue.name()),
                  received, *args.count));
}

/// Returns how many it printed.
std::size_t print_each(const Queue& queue, const Invocation& args, Printer printer) {
  Consumer consumer = queue.consumer(args.consume_options);
  const HangupWatch watch;
  Progress progress(size_of_file(STDOUT_FILENO) ? "wrote" : "");
  std::vector<Delivery> slots(batch_size);
  std::size_t printed = 0;
  while (printed < wanted(args)) {
    const auto batch = std::span(slots).first(std::min(batch_size, wanted(args) - printed));
    std::size_t size = consumer.try_receive(batch);
    if (size == 0) {
      batch.front() = consumer.receive(args.timeout.value_or(forever));
      if (!batch.front()) {
        break;
      }
      size = 1;
    }
    printed += printer.print(batch.first(size));
    progress.update(printed);
  }
  return printed;
}

void run_each(const Queue& queue, const Invocation& args) {
  using Clock = std::chrono::steady_clock;
  Consumer consumer = queue.consumer(args.consume_options);
  const std::chrono::nanoseconds timeout = args.timeout.value_or(forever).value_or({});
  std::chrono::nanoseconds patience = timeout;
  std::size_t runs = 0;
  std::size_t failures = 0;
  bool failing = false;
  while (runs < wanted(args)) {
    const Clock::time_point start = Clock::now();
    Delivery message = consumer.receive(patience);
    if (!message) {
      break;
    }
    const std::chrono::nanoseconds waited = Clock::now() - start;

    const Outcome outcome = run_command(args, message, Output::inherit);
    failing = !outcome.failure.empty();
    if (failing) {
      stop_without_reader();
    }
    if (failing && stop_signal() != 0) {
      message.release();
      break;
    }
    ++runs;
    // A message that keeps failing does not restart the timeout, or a drain would never end.
    patience = failing && message.attempt() > 1 ? patience - waited : timeout;
    if (failing) {
      ++failures;
      note(fmt::format("{}, on attempt {} at this message", outcome.failure, message.attempt()));
      message.retry({}, outcome.failure);
    } else {
      message.ack();
    }
  }
  if (stop_signal() == 0 && (args.count ? failures > 0 : failing)) {
    throw std::runtime_error(fmt::format("the command failed in {} of {} runs", failures, runs));
  }
  require_count(args, queue, runs);
}

void receive(const Queue& queue, const Invocation& args) {
  if (args.command.empty()) {
    require_count(args, queue, print_each(queue, args, Printer(args.format)));
  } else {
    run_each(queue, args);
  }
}

std::vector<std::string> binding_keys(const Exchange& exchange, const Invocation& args) {
  if (!args.keys.empty()) {
    return args.keys;
  }
  if (exchange.type() == ExchangeType::direct) {
    note(fmt::format("exchange {} is direct, so with no KEY only messages without a key arrive",
                     in_quotes(exchange.name())));
  }
  return {exchange.type() == ExchangeType::topic ? "#" : ""};
}

Queue subscription(const Client& mq, const Exchange& exchange, const Invocation& args,
                   const QueueOptions& options) {
  check_arguments(exchange, args);
  Queue queue = mq.private_queue(options);
  for (const std::string& key : binding_keys(exchange, args)) {
    queue.bind(exchange, key, args.headers);
  }
  return queue;
}

/// A direct exchange has no wildcard, and a wildcard would take what is meant for an alternate. All
/// of such an exchange is what its bindings match now.
Queue tap_on(const Client& mq, const Exchange& exchange, const Invocation& args,
             const QueueOptions& options) {
  const auto alternate = mq.exchanges(exchange.name()).at(0).options.alternate;
  std::vector<Binding> bindings;
  if (args.keys.empty() && args.headers.empty() &&
      (alternate || exchange.type() == ExchangeType::direct)) {
    bindings = Inspector(args.dir()).bindings();
    std::erase_if(bindings,
                  [&](const Binding& binding) { return binding.exchange != exchange.name(); });
  }
  if (bindings.empty() && alternate) {
    throw Error(Errc::invalid_argument,
                fmt::format("a tap on exchange {} could keep messages from its alternate; tap {}, "
                            "or give no keys or headers to copy what is bound",
                            in_quotes(exchange.name()), in_quotes(*alternate)));
  }
  if (bindings.empty()) {
    return subscription(mq, exchange, args, options);
  }
  Queue queue = mq.private_queue(options);
  std::set<config::Topology::Binding> copied;
  for (const Binding& binding : bindings) {
    if (copied.insert({false, {}, binding.key, binding.arguments}).second) {
      queue.bind(exchange, binding.key, binding.arguments);
    }
  }
  return queue;
}

}  // namespace

void consume(const Client& mq, const Invocation& args) {
  const StopOnSignal signals(mq);
  receive(open_queue(mq, args), args);
}

void subscribe(const Client& mq, const Invocation& args) {
  const StopOnSignal signals(mq);
  const Exchange exchange = open_exchange(mq, args);
  receive(subscription(mq, exchange, args, args.queue_options), args);
}

void tap(const Client& mq, const Invocation& args) {
  constexpr std::size_t default_room = 16 << 20;
  const StopOnSignal signals(mq);
  const Exchange exchange = mq.exchange(*args.exchange);
  const Queue queue = tap_on(mq, exchange, args,
                             {.overflow = Overflow::skip,
                              .max_bytes = args.queue_options.max_bytes.value_or(default_room)});
  const std::size_t printed = print_each(queue, args, Printer(args.format, true));
  if (const std::uint64_t missed = queue.stats().dropped; missed > 0) {
    note(fmt::format("the tap missed {}; tap fewer keys, or raise --max-bytes",
                     counted(missed, "message")));
  }
  require_count(args, queue, printed);
}

void serve(const Client& mq, const Invocation& args) {
  const StopOnSignal signals(mq);
  const Queue queue = open_queue(mq, args);
  std::size_t served = 0;
  // What a responder throws goes to the caller, so this server's own failure is carried round it.
  std::exception_ptr fatal;
  const Subscription subscription = queue.serve(args.consume_options, [&](Delivery& request) {
    Outcome outcome;
    try {
      outcome = run_command(args, request, Output::capture);
    } catch (...) {
      fatal = std::current_exception();
      mq.stop();
      return;
    }
    if (!outcome.failure.empty() && stop_signal() != 0) {
      request.release();
      return;
    }
    if (++served == wanted(args)) {
      mq.stop();
    }
    if (!outcome.failure.empty()) {
      throw std::runtime_error(outcome.failure);
    }
    if (!request.reply_to().empty()) {
      request.reply(outcome.output);
    }
  });
  mq.run();
  subscription.cancel();
  if (fatal) {
    std::rethrow_exception(fatal);
  }
  require_count(args, queue, served);
}

}  // namespace warren::cli
