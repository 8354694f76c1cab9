#include "command_line.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "choice.hpp"
#include "consent.hpp"
#include "text/display.hpp"
#include "text/quantity.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

std::pair<std::string, std::string> parse_header(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw std::invalid_argument(fmt::format("{} is not NAME=VALUE", in_quotes(text)));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Verb on_queue(Verb verb) {
  verb.value("QUEUE", "", "The queue's name", verb.args().queue).required();
  return verb;
}

Verb on_exchange(Verb verb) {
  verb.value("EXCHANGE", "", "The exchange's name", verb.args().exchange).required();
  return verb;
}

void add_key(const Verb& verb) {
  verb.value("KEY", "", "A fanout exchange needs none", verb.args().key);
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
                                   {"topic", ExchangeType::topic}});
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

void add_capacity(const Verb& verb) {
  QueueOptions& options = verb.args().queue_options;
  add_choice<Overflow>(verb, "--overflow", "What a full queue does to a publish", options.overflow,
                       {{"block", Overflow::block},
                        {"reject", Overflow::reject},
                        {"drop-oldest", Overflow::drop_oldest},
                        {"skip", Overflow::skip}});
  verb.value("--max-bytes", "SIZE", "The room for messages; 256M by default", options.max_bytes,
             parse_size);
  verb.value("--max-messages", "N", "The most unclaimed messages", options.max_messages,
             parse_count);
}

void add_failures(const Verb& verb) {
  QueueOptions& options = verb.args().queue_options;
  verb.value("--ttl", "DURATION", "How long a message may wait", options.ttl, parse_duration);
  verb.value("--max-attempts", "N", "Failures before a message is a dead letter; 0 is never",
             options.max_attempts, parse_count_or_zero);
  verb.value("--retry-delay", "DURATION", "The wait before a first retry; 100ms by default",
             options.retry_delay, parse_duration);
  const Flag queue =
      verb.value("--dead-letter", "QUEUE", "The queue for dead letters", options.dead_letter);
  verb.value("--dead-letter-exchange", "NAME", "Route dead letters through this exchange",
             options.dead_letter, [](std::string_view name) { return DeadLetter::exchange(name); })
      .excludes(queue);
}

void add_dispatch(const Verb& verb) {
  ConsumeOptions& options = verb.args().consume_options;
  add_choice<Dispatch>(verb, "--dispatch", "Take messages when ready for them, or in turn",
                       options.dispatch,
                       {{"fair", Dispatch::fair}, {"round-robin", Dispatch::round_robin}});
  verb.value("--prefetch", "N", "The most unacked messages to hold", options.prefetch, parse_count);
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

void check_destination(Invocation& args) {
  if (args.exchange) {
    if (args.body) {
      throw std::invalid_argument("with --exchange, give only a BODY; a key goes in --key");
    }
    args.body = std::exchange(args.queue, {});
  } else if (!args.queue && args.format != Format::json) {
    throw std::invalid_argument("name a QUEUE, or use --exchange");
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
  verb.option("--header", "NAME=VALUE", "Add a header; may be repeated",
              [&args](const std::string& word) { args.headers.push_back(parse_header(word)); })
      .many();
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
  add_keys(subscriber, "Keys or patterns; by default all of a fanout or topic exchange");
  add_type(subscriber);
  add_receiving(subscriber);
  add_capacity(subscriber);
  add_failures(subscriber);
  subscriber.examples(
      {"warren subscribe news --type fanout", "warren subscribe sites '*.com' 'www.#'"});

  const Verb tapper = on_exchange(
      program.add("tap", "Print a copy of an exchange's traffic, holding up nobody", tap));
  add_keys(tapper, "Keys or patterns; by default all, which for a direct exchange is those bound");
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
  QueueOptions& options = declare.args().queue_options;
  declare.flag("--durable", "Keep it and its messages over a reboot", options.durable, true);
  add_capacity(declare);
  add_failures(declare);
  declare.flag("--auto-delete", "Delete the queue when its last consumer leaves",
               options.auto_delete, true);
  declare.flag("--preallocate", "Commit all its memory now, and keep it", options.preallocate,
               true);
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
  add_yes(on_queue(group.add("delete", "Delete a queue with its messages", delete_queue))
              .examples({"warren queue delete jobs"}));
}

void add_exchange_verbs(const Verb& program) {
  const Verb group = program.group("exchange", "Declare, list, show or delete exchanges");
  add_type(on_exchange(group.add("declare", "Create an exchange", declare_exchange))
               .examples({"warren exchange declare sites --type topic"}))
      .required();
  group.add("list", "List the exchanges", list_exchanges).examples({"warren exchange list"}).json();
  on_exchange(group.add("show", "Print an exchange with its bindings", show_exchange))
      .examples({"warren exchange show sites"})
      .json();
  add_yes(on_exchange(group.add("delete", "Delete an exchange with its bindings", delete_exchange))
              .examples({"warren exchange delete sites"}));
}

void add_routing_verbs(const Verb& program) {
  const Verb binder =
      on_queue(on_exchange(program.add("bind", "Route an exchange's messages to a queue", bind)));
  add_key(binder);
  add_type(binder);
  binder.examples({"warren bind sites shops '*.com' --type topic"});

  add_key(on_queue(on_exchange(program.add("unbind", "Remove a binding", unbind)))
              .examples({"warren unbind sites shops '*.com'"}));

  const Verb router =
      on_exchange(program.add("route", "Print the queues that a key would reach", route));
  add_key(router);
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
