#include "command_line.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "choice.hpp"
#include "consent.hpp"
#include "option_flags.hpp"
#include "text/display.hpp"
#include "text/quantity.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

Verb on_queue(Verb verb) {
  verb.value("QUEUE", "", "The queue's name", verb.args().queue).required();
  return verb;
}

Verb on_exchange(Verb verb) {
  verb.value("EXCHANGE", "", "The exchange's name", verb.args().exchange).required();
  return verb;
}

void add_key(const Verb& verb) {
  verb.value("KEY", "", "A fanout or headers exchange needs none", verb.args().key);
}

void add_keys(const Verb& verb, const std::string& help) {
  verb.option("KEY", "", help,
              [&args = verb.args()](const std::string& word) { args.keys.push_back(word); })
      .many();
}

void add_body(const Verb& verb) {
  verb.value("BODY", "", "Standard input by default", verb.args().body);
}

Flag add_type(const Verb& verb) {
  return add_choice<ExchangeType>(verb, "--type", "Declare the exchange", verb.args().exchange_type,
                                  {{"direct", ExchangeType::direct},
                                   {"fanout", ExchangeType::fanout},
                                   {"topic", ExchangeType::topic},
                                   {"headers", ExchangeType::headers}});
}

void add_timeout(const Verb& verb, const std::string& help) {
  verb.value("--timeout", "DURATION", help, verb.args().timeout, parse_duration);
}

void add_name(const Verb& verb) {
  verb.value("--name", "NAME", "What listings and logs call this client",
             verb.args().connection.name);
}

Flag add_raw(const Verb& verb) {
  return verb.flag("--raw", "Print the exact bytes, and no newline", verb.args().format,
                   Format::raw);
}

void add_formats(const Verb& verb) {
  const Flag json = verb.json();
  const Flag raw = add_raw(verb).excludes(json);
  verb.flag("-0,--null", "End each body with NUL", verb.args().format, Format::null)
      .excludes(json)
      .excludes(raw);
}

void add_dispatch(const Verb& verb) {
  ConsumeOptions& options = verb.args().consume_options;
  add_choice<Dispatch>(verb, "--dispatch", "Take messages when ready for them, or in turn",
                       options.dispatch,
                       {{"fair", Dispatch::fair}, {"round-robin", Dispatch::round_robin}});
  verb.value("--prefetch", "N", "The most unacked messages to hold", options.prefetch, parse_count);
  verb.flag("--exclusive", "Be the queue's only consumer", options.exclusive, true);
}

void add_count(const Verb& verb, const std::string& help = "Exit after N messages") {
  verb.value("--count", "N", help, verb.args().count, parse_count);
}

void add_printing(const Verb& verb) {
  add_count(verb);
  add_timeout(verb, "The longest wait for one message; an error only if --count is not reached");
  add_formats(verb);
  add_name(verb);
}

void add_receiving(const Verb& verb) {
  add_printing(verb);
  verb.runs_command()
      .explain(
          "End with `-- COMMAND...` to run it for each message instead of printing. It gets the\n"
          "body on standard input, and its exit status 0 acks.")
      .check([](const Invocation& args) {
        if (!args.command.empty() && args.format != Format::text) {
          throw std::invalid_argument("--json, --raw and --null do not go with a COMMAND");
        }
      });
}

std::uint8_t parse_priority(const std::string& word) {
  const std::size_t priority = parse_count_or_zero(word);
  if (priority > UINT8_MAX) {
    throw std::invalid_argument(fmt::format("{} is not from 0 to 255", in_quotes(word)));
  }
  return priority;
}

void check_destination(Invocation& args) {
  if (args.exchange) {
    if (args.body) {
      throw std::invalid_argument("with --exchange, give only a BODY; a key goes in --key");
    }
    args.body = std::exchange(args.queue, {});
  } else if (!args.queue && args.format != Format::json) {
    throw std::invalid_argument("name a QUEUE, or use --exchange");
  } else if (!args.keys.empty()) {
    throw std::invalid_argument("--also-key goes with --exchange");
  }
}

void add_publish(const Verb& program) {
  const Verb verb = program.add("publish", "Send a message to a queue or an exchange", publish);
  Invocation& args = verb.args();
  verb.value("QUEUE", "", "The queue's name; left out with --exchange", args.queue);
  add_body(verb);
  const Flag exchange = verb.value("--exchange", "NAME", "Send to this exchange", args.exchange);
  verb.value("--key", "KEY", "The routing key", args.key).needs(exchange);
  add_type(verb).needs(exchange);
  const Flag lines =
      verb.flag("--lines", "Make each line a message, unless it is blank", args.separator, '\n');
  verb.flag("--keep-blank", "Publish blank lines too", args.keep_blank, true).needs(lines);
  const Flag null =
      verb.flag("-0,--null", "Split the input at NUL bytes", args.separator, '\0').excludes(lines);
  verb.flag("--json", "Read lines as `consume --json` prints them", args.format, Format::json)
      .excludes(lines)
      .excludes(null);
  add_routing(verb);
  verb.value("--priority", "N", "From 0 to 255; a queue with --max-priority heeds it",
             args.priority, parse_priority);
  verb.value("--content-type", "TEXT", "What the body is", args.content_type);
  verb.value("--correlation-id", "TEXT", "Pairs a reply with its request", args.correlation_id);
  verb.value("--reply-to", "QUEUE", "Where replies go", args.reply_to);
  verb.value("--ttl", "DURATION", "How long the message may wait", args.ttl, parse_duration);
  verb.flag("--confirm", "Exit only once durable queues have it all on disk", args.confirm, true);
  verb.flag("--mandatory", "Fail if no queue matches a message", args.mandatory, true);
  verb.flag("--skip-full", "Let a full queue miss the message", args.skip_full, true);
  add_timeout(verb, "How long to wait for room, and for the disk; 5s by default");
  add_name(verb);
  verb.check(check_destination)
      .explain("With --json and no destination, each message goes where it first went.")
      .examples({"warren publish jobs 'resize 7'",
                 "tail -F app.log | warren publish --exchange logs --type topic --key app --lines",
                 "warren publish --json < recorded.jsonl"});
}

void add_receivers(const Verb& program) {
  const Verb consumer =
      on_queue(program.add("consume", "Print a queue's messages, a line each", consume));
  add_receiving(consumer);
  add_dispatch(consumer);
  consumer.examples({"warren consume jobs -- ./resize", "warren consume jobs --count 10 --json",
                     "warren consume jobs --timeout 0 > drained.txt"});

  const Verb subscriber =
      on_exchange(program.add("subscribe", "Print what an exchange routes from now on", subscribe));
  add_keys(subscriber, "Keys or patterns; by default all, unless the exchange is direct");
  add_type(subscriber);
  add_arguments(subscriber);
  add_receiving(subscriber);
  add_capacity(subscriber);
  add_failures(subscriber);
  subscriber.examples({"warren subscribe news --type fanout",
                       "warren subscribe sites '*.com' 'www.#'",
                       "warren subscribe files --type headers --header format=pdf"});

  const Verb tapper = on_exchange(
      program.add("tap", "Print a copy of an exchange's traffic, holding up nobody", tap));
  add_keys(tapper, "Keys or patterns; by default all, which for a direct exchange is those bound");
  add_arguments(tapper);
  add_printing(tapper);
  tapper.value("--max-bytes", "SIZE", "Room for what is not yet printed; 16M by default",
               tapper.args().queue_options.max_bytes, parse_size);
  tapper
      .explain(
          "Each line is a key, a tab and a body. What does not fit is missed, and counted.\n"
          "Publishers count the tap as a queue: a message that only it receives is not "
          "unroutable,\n"
          "and --mandatory does not fail.")
      .examples({"warren tap orders 'eu.#'", "warren tap orders --json > recorded.jsonl"});

  const Verb caller = on_queue(program.add("call", "Send a request and print the reply", call));
  add_body(caller);
  add_timeout(caller, "How long to wait for the reply; 5s by default");
  add_raw(caller);
  caller.examples({"warren call shout hello"});

  const Verb server =
      on_queue(program.add("serve", "Answer requests with a command's output", serve));
  add_count(server);
  add_dispatch(server);
  add_name(server);
  server.runs_command()
      .check([](const Invocation& args) {
        if (args.command.empty()) {
          throw std::invalid_argument("end with `-- COMMAND...`, the program that answers");
        }
      })
      .explain(
          "End with `-- COMMAND...`. It gets the request on standard input, and its output is the\n"
          "reply. Any exit status but 0 fails the call.")
      .examples({"warren serve shout -- tr a-z A-Z"});
}

void add_queue_verbs(const Verb& program) {
  const Verb group = program.group("queue", "Declare, look into, move, purge or delete queues");
  const Verb declare =
      on_queue(group.add("declare", "Create a queue, or check its options", declare_queue));
  add_lifetime(declare);
  add_capacity(declare);
  add_failures(declare);
  declare.examples({"warren queue declare jobs --durable --max-attempts 5 --retry-delay 2s",
                    "warren queue declare prices --max-messages 1 --overflow drop-oldest"});

  group.add("list", "List the queues", list_queues)
      .examples({"warren queue list", "warren queue list | sort -t $'\\t' -k2,2nr | head"})
      .json();
  on_queue(group.add("show", "Print a queue's counters, options, bindings and clients", show_queue))
      .examples({"warren queue show jobs"})
      .json();
  const Verb peeker =
      on_queue(group.add("peek", "Print the oldest messages, and leave them there", peek));
  add_count(peeker, "How many; 10 by default");
  add_formats(peeker);
  peeker.examples({"warren queue peek jobs.dead", "warren queue peek jobs --count 1 --raw | xxd"});

  const Verb mover =
      group.add("move", "Move messages to another queue, or dead letters back", move_messages);
  mover.value("FROM", "", "The queue to take them from", mover.args().queue).required();
  mover.value("TO", "", "By default, the queue that each dead letter came from",
              mover.args().target);
  add_count(mover, "The most to move; all that are ready by default");
  mover.examples({"warren queue move jobs.dead", "warren queue move jobs spare --count 100"});

  add_yes(
      on_queue(group.add("purge", "Drop the unclaimed messages, and print how many", purge_queue))
          .examples({"warren queue purge jobs --yes"}));
  const Verb remover =
      on_queue(group.add("delete", "Delete a queue with its messages", delete_queue));
  RemoveOptions& conditions = remover.args().conditions;
  remover.flag("--if-unused", "Fail if it has consumers", conditions.if_unused, true);
  remover.flag("--if-empty", "Fail if it has messages that are ready", conditions.if_empty, true);
  add_yes(remover.examples({"warren queue delete jobs"}));
}

void add_exchange_verbs(const Verb& program) {
  const Verb group = program.group("exchange", "Declare, list, show or delete exchanges");
  const Verb declare = on_exchange(
      group.add("declare", "Create an exchange, or check its options", declare_exchange));
  ExchangeOptions& options = declare.args().exchange_options;
  add_type(declare).required();
  declare.flag("--durable", "Keep it over a reboot, whatever is bound to it", options.durable,
               true);
  declare.flag("--auto-delete", "Delete it with its last binding", options.auto_delete, true);
  declare.flag("--internal", "Take messages only from exchanges, and dead letters",
               options.internal, true);
  declare.value("--alternate", "EXCHANGE", "Where messages go that match no binding",
                options.alternate);
  declare.examples({"warren exchange declare sites --type topic --alternate strays"});
  group.add("list", "List the exchanges", list_exchanges).examples({"warren exchange list"}).json();
  on_exchange(group.add("show", "Print an exchange with its bindings", show_exchange))
      .examples({"warren exchange show sites"})
      .json();
  const Verb remover =
      on_exchange(group.add("delete", "Delete an exchange with its bindings", delete_exchange));
  remover.flag("--if-unused", "Fail if it routes to anything", remover.args().conditions.if_unused,
               true);
  add_yes(remover.examples({"warren exchange delete sites"}));
}

void check_binding(Invocation& args) {
  if (!args.to_exchange && !args.queue) {
    throw std::invalid_argument("name a QUEUE, or use --to-exchange");
  }
  if (args.to_exchange) {
    if (args.key) {
      throw std::invalid_argument("with --to-exchange, give only an EXCHANGE and a KEY");
    }
    args.key = std::exchange(args.queue, {});
  }
}

Verb on_binding(Verb verb) {
  on_exchange(verb).value("QUEUE", "", "The queue's name; left out with --to-exchange",
                          verb.args().queue);
  add_key(verb);
  verb.value("--to-exchange", "EXCHANGE", "The binding leads to this exchange",
             verb.args().to_exchange);
  add_arguments(verb);
  return verb.check(check_binding);
}

void add_routing_verbs(const Verb& program) {
  add_type(on_binding(
               program.add("bind", "Route an exchange's messages to a queue or an exchange", bind))
               .examples({"warren bind sites shops '*.com' --type topic",
                          "warren bind files print --type headers --match any --header format=pdf",
                          "warren bind sites --to-exchange audit '#'"}));
  on_binding(program.add("unbind", "Remove a binding", unbind))
      .examples({"warren unbind sites shops '*.com'"});

  const Verb router =
      on_exchange(program.add("route", "Print the queues that a message would reach", route));
  add_key(router);
  add_routing(router);
  router.flag("--explain", "Name each binding that matched", router.args().explain, true);
  router.json();
  router.examples({"warren route sites www.example.com --explain"});
}

void add_client_verbs(const Verb& program) {
  const Verb group = program.group("client", "List or show the connected processes");
  group.add("list", "List the clients, with how much each holds", list_clients)
      .examples({"warren client list"})
      .json();
  const Verb shower = group.add("show", "Print what a client consumes and holds", show_client);
  shower.value("CLIENT", "", "Its process id or its name", shower.args().client).required();
  shower.examples({"warren client show 4711"}).json();
}

}  // namespace

void define_verbs(Verb& program) {
  add_publish(program);
  add_receivers(program);
  add_queue_verbs(program);
  add_exchange_verbs(program);
  add_routing_verbs(program);
  add_client_verbs(program);
  add_bridge(program);
  add_user(program);
  add_setup_verbs(program);
  program.add("status", "Describe the broker, once it is up", status)
      .examples({"warrend & warren status && echo ready"})
      .json();
  add_top(program);
  add_graph(program);
  add_doctor(program);
  add_bench(program);
  program.explain("Exit codes: 0 done, 1 failed, 2 usage, 3 no broker, 4 timed out.")
      .examples({"warren publish jobs 'resize 7'", "warren consume jobs -- ./resize", "warren top",
                 "warren queue declare --help"});
}

}  // namespace warren::cli
