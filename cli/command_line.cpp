#include "command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <functional>
#include <stdexcept>

#include "descriptor.hpp"
#include "quantity.hpp"
#include "text.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

/// Starts a word that CLI11 must take as it is, rather than as a flag, a list in brackets or "++".
/// No real word can hold this byte.
constexpr char literal = '\0';

std::string unmarked(std::string word) {
  std::erase(word, literal);
  return word;
}

std::pair<std::string, std::string> parse_header(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw std::invalid_argument(fmt::format("{} is not NAME=VALUE", in_quotes(text)));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

/// Parses one of a few words, spelt with '-' or '_'.
template <class Value>
auto one_of(std::vector<std::pair<std::string, Value>> choices) {
  return [choices = std::move(choices)](std::string word) {
    std::ranges::replace(word, '_', '-');
    std::string names;
    for (const auto& [name, value] : choices) {
      if (name == word) {
        return value;
      }
      names += (names.empty() ? "" : ", ") + name;
    }
    throw std::invalid_argument(fmt::format("{} is not one of {}", in_quotes(word), names));
  };
}

/// Adds one verb's flags, each of which writes to the invocation.
class Verb {
 public:
  Verb(CLI::App& app, Invocation& args) : app_(app), args_(args) {}

  /// An option or, with a name in capitals, a positional argument.
  CLI::Option* option(const std::string& name, const std::string& type, const std::string& help,
                      std::function<void(const std::string&)> take) {
    const auto take_all = [name, take = std::move(take)](const CLI::results_t& words) {
      try {
        std::ranges::for_each(words, take, unmarked);
      } catch (const std::invalid_argument& error) {
        throw CLI::ValidationError(name, error.what());
      }
      return true;
    };
    return app_.add_option(name, take_all, help)->type_name(type);
  }

  template <class Target, class Parse = std::identity>
  CLI::Option* value(const std::string& name, const std::string& type, const std::string& help,
                     Target& target, Parse parse = {}) {
    return option(name, type, help, [&target, parse = std::move(parse)](const std::string& word) {
      target = parse(word);
    });
  }

  template <class Target, class Value>
  CLI::Option* flag(const std::string& name, const std::string& help, Target& target, Value set) {
    return app_.add_flag_callback(name, [&target, set] { target = set; }, help);
  }

  Verb& queue() {
    value("QUEUE", "", "The queue's name", args_.queue)->required();
    return *this;
  }

  Verb& exchange() {
    value("EXCHANGE", "", "The exchange's name", args_.exchange)->required();
    return *this;
  }

  CLI::Option* key() { return value("KEY", "", "A fanout exchange needs none", args_.key); }

  void body() { value("BODY", "", "Standard input by default", args_.body); }

  CLI::Option* type() {
    return value("--type", "direct|fanout|topic", "Declare the exchange", args_.exchange_type,
                 one_of<ExchangeType>({{"direct", ExchangeType::direct},
                                       {"fanout", ExchangeType::fanout},
                                       {"topic", ExchangeType::topic}}));
  }

  void timeout(const std::string& help) {
    value("--timeout", "DURATION", help, args_.timeout, parse_duration);
  }

  CLI::Option* json() { return flag("--json", "Print JSON", args_.format, Format::json); }

  CLI::Option* raw() {
    return flag("--raw", "Print the exact bytes, and no newline", args_.format, Format::raw);
  }

  void capacity() {
    QueueOptions& options = args_.queue_options;
    value("--overflow", "block|reject|drop-oldest", "What a full queue does to a publish",
          options.overflow,
          one_of<Overflow>({{"block", Overflow::block},
                            {"reject", Overflow::reject},
                            {"drop-oldest", Overflow::drop_oldest}}));
    value("--max-bytes", "SIZE", "The room for messages; 256M by default", options.max_bytes,
          parse_size);
    value("--max-messages", "N", "The most unclaimed messages", options.max_messages, parse_count);
  }

  void dispatch() {
    value("--dispatch", "fair|round-robin", "Take messages when ready for them, or in turn",
          args_.consume_options.dispatch,
          one_of<Dispatch>({{"fair", Dispatch::fair}, {"round-robin", Dispatch::round_robin}}));
    value("--prefetch", "N", "The most unacked messages to hold", args_.consume_options.prefetch,
          parse_count);
  }

  void count() { value("--count", "N", "Exit after N messages", args_.count, parse_count); }

  void receiving() {
    count();
    timeout("The longest wait for one message; an error only if --count is not reached");
    CLI::Option* as_json = json();
    CLI::Option* as_raw = raw()->excludes(as_json);
    flag("-0,--null", "End each body with NUL", args_.format, Format::null)
        ->excludes(as_json)
        ->excludes(as_raw);
    app_.footer(
        "End with `-- COMMAND...` to run it for each message instead of printing. It gets the\n"
        "body on standard input, and its exit status 0 acks.");
  }

  CLI::App& app() { return app_; }

 private:
  CLI::App& app_;
  Invocation& args_;
};

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("warren {}", version()));
    app_.footer("Exit codes: 0 done, 1 failed, 2 usage, 3 no broker, 4 timed out.");
    app_.get_formatter()->column_width(34);
    app_.require_subcommand(0, 1)->allow_extras();
    add_dir(app_);
    add_publish();
    add_receivers();
    add_queue_verbs();
    add_exchange_verbs();
    add_routing_verbs();
    add_verb(app_, "status", "Describe the broker, once it is up", status).json();
    add_connection_flags();
  }

  std::optional<Invocation> parse(std::vector<std::string> words) {
    try {
      mark_literals(words);
      std::ranges::reverse(words);
      app_.parse(words);
      check();
      return args_;
    } catch (const CLI::CallForHelp&) {
      write_output(app_.help());
    } catch (const CLI::CallForVersion& answer) {
      write_output(fmt::format("{}\n", answer.what()));
    } catch (const CLI::ParseError& error) {
      throw Error(Errc::invalid_argument,
                  fmt::format("{}\nSee `{} --help`.", error.what(), path()));
    }
    return {};
  }

 private:
  using Action = decltype(Invocation::verb);

  Verb add_verb(CLI::App& parent, const std::string& name, const std::string& help, Action action) {
    CLI::App& app = *verbs_.emplace_back(parent.add_subcommand(name, help));
    app.callback([this, action] { args_.verb = action; });
    return {app, args_};
  }

  void add_dir(CLI::App& app) {
    Verb(app, args_)
        .value("--dir", "DIR", "The broker's directory; $WARREN_DIR by default",
               args_.connection.dir);
  }

  void add_connection_flags() {
    for (CLI::App* app : verbs_) {
      add_dir(*app);
      const bool has_timeout = app->get_option_no_throw("--timeout") != nullptr;
      Verb(*app, args_)
          .value(has_timeout ? "--connect-timeout" : "--timeout,--connect-timeout", "DURATION",
                 "How long to wait for the broker; 5s by default", args_.connection.timeout,
                 parse_duration);
    }
  }

  void add_publish() {
    Verb verb = add_verb(app_, "publish", "Send a message to a queue or an exchange", publish);
    verb.value("QUEUE", "", "The queue's name; left out with --exchange", args_.queue);
    verb.body();
    CLI::Option* exchange =
        verb.value("--exchange", "NAME", "Send to this exchange", args_.exchange);
    verb.value("--key", "KEY", "The routing key", args_.key)->needs(exchange);
    verb.type()->needs(exchange);
    CLI::Option* lines = verb.flag("--lines", "Make each line a message", args_.separator, '\n');
    verb.flag("-0,--null", "Split the input at NUL bytes", args_.separator, '\0')->excludes(lines);
    verb.option("--header", "NAME=VALUE", "Add a header; may be repeated",
                [this](const std::string& word) { args_.headers.push_back(parse_header(word)); })
        ->take_all();
    verb.value("--content-type", "TEXT", "What the body is", args_.content_type);
    verb.value("--correlation-id", "TEXT", "Pairs a reply with its request", args_.correlation_id);
    verb.value("--reply-to", "QUEUE", "Where replies go", args_.reply_to);
    verb.flag("--mandatory", "Fail if a message reaches no queue", args_.mandatory, true);
    verb.flag("--skip-full", "Let a full queue miss the message", args_.skip_full, true);
    verb.timeout("How long to wait for room in a full queue; 5s by default");
  }

  void add_receivers() {
    Verb consumer = add_verb(app_, "consume", "Print a queue's messages, a line each", consume);
    consumer.queue().receiving();
    consumer.dispatch();

    Verb subscriber =
        add_verb(app_, "subscribe", "Print what an exchange routes from now on", subscribe);
    subscriber.exchange()
        .option("KEY", "", "Keys or patterns; by default all of a fanout or topic exchange",
                [this](const std::string& word) { args_.keys.push_back(word); })
        ->expected(0, -1)
        ->allow_extra_args();
    subscriber.type();
    subscriber.receiving();
    subscriber.capacity();

    Verb caller = add_verb(app_, "call", "Send a request and print the reply", call);
    caller.queue().body();
    caller.timeout("How long to wait for the reply; 5s by default");
    caller.raw();

    Verb server = add_verb(app_, "serve", "Answer requests with a command's output", serve);
    server.queue().count();
    server.dispatch();
    server.app().footer(
        "End with `-- COMMAND...`. It gets the request on standard input, and its output is the\n"
        "reply. Any exit status but 0 fails the call.");
  }

  CLI::App& add_group(const std::string& name, const std::string& help) {
    CLI::App& group = *app_.add_subcommand(name, help)->require_subcommand(0, 1);
    add_dir(group);
    return group;
  }

  void add_queue_verbs() {
    CLI::App& group = add_group("queue", "Declare, list, show, purge or delete queues");
    Verb declare =
        add_verb(group, "declare", "Create a queue, or check its options", declare_queue);
    declare.queue().capacity();
    declare.flag("--auto-delete", "Delete the queue when its last consumer leaves",
                 args_.queue_options.auto_delete, true);
    declare.flag("--preallocate", "Commit all its memory now, and keep it",
                 args_.queue_options.preallocate, true);
    add_verb(group, "list", "List the queues", list_queues).json();
    add_verb(group, "show", "Print a queue's counters, options and bindings", show_queue)
        .queue()
        .json();
    add_verb(group, "purge", "Drop the unclaimed messages, and print how many", purge_queue)
        .queue();
    add_verb(group, "delete", "Delete a queue with its messages", delete_queue).queue();
  }

  void add_exchange_verbs() {
    CLI::App& group = add_group("exchange", "Declare, list, show or delete exchanges");
    add_verb(group, "declare", "Create an exchange", declare_exchange)
        .exchange()
        .type()
        ->required();
    add_verb(group, "list", "List the exchanges", list_exchanges).json();
    add_verb(group, "show", "Print an exchange with its bindings", show_exchange).exchange().json();
    add_verb(group, "delete", "Delete an exchange with its bindings", delete_exchange).exchange();
  }

  void add_routing_verbs() {
    Verb binder = add_verb(app_, "bind", "Route an exchange's messages to a queue", bind);
    binder.exchange().queue().key();
    binder.type();
    add_verb(app_, "unbind", "Remove a binding", unbind).exchange().queue().key();
    Verb router = add_verb(app_, "route", "Print the queues that a key would reach", route);
    router.exchange().key();
    router.json();
  }

  /// What follows "--" is the command for the verbs that run one, and literal words for the rest.
  void mark_literals(std::vector<std::string>& words) {
    const auto dashes = std::ranges::find(words, "--");
    for (auto word = words.begin(); word != dashes; ++word) {
      if (word->empty() || *word == "++" || word->starts_with('[')) {
        word->insert(0, 1, literal);
      }
    }
    if (dashes == words.end()) {
      return;
    }
    const std::string& verb = words.front() == "--dir" && words.size() > 2 ? words[2]
                              : words.front().starts_with("--dir=")        ? words[1]
                                                                           : words[0];
    if (verb == "consume" || verb == "subscribe" || verb == "serve") {
      args_.command.assign(dashes + 1, words.end());
      words.erase(dashes, words.end());
      if (args_.command.empty()) {
        throw CLI::ValidationError("a COMMAND must follow `--`");
      }
    } else {
      std::for_each(dashes + 1, words.end(), [](std::string& word) { word.insert(0, 1, literal); });
      words.erase(dashes);
    }
  }

  /// The rules that join several arguments.
  void check() {
    if (const std::vector<std::string> extras = app_.remaining(true); !extras.empty()) {
      const std::string_view kind = extras[0].starts_with('-') ? "unknown flag"
                                    : args_.verb == nullptr    ? "unknown verb"
                                                               : "one argument too many:";
      throw CLI::ValidationError(fmt::format("{} {}", kind, in_quotes(unmarked(extras[0]))));
    }
    if (args_.verb == nullptr) {
      throw CLI::ValidationError("a verb is needed");
    }
    if (args_.verb == publish && args_.exchange) {
      if (args_.body) {
        throw CLI::ValidationError("with --exchange, give only a BODY; a key goes in --key");
      }
      args_.body = std::exchange(args_.queue, {});
    } else if (args_.verb == publish && !args_.queue) {
      throw CLI::ValidationError("name a QUEUE, or use --exchange");
    }
    if (args_.verb == serve && args_.command.empty()) {
      throw CLI::ValidationError("end with `-- COMMAND...`, the program that answers");
    }
    if (!args_.command.empty() && args_.format != Format::text) {
      throw CLI::ValidationError("--json, --raw and --null do not go with a COMMAND");
    }
  }

  /// The verbs read so far, such as "warren queue declare".
  std::string path() const {
    std::string words = app_.get_name();
    for (const CLI::App* app = &app_; !app->get_subcommands().empty();) {
      app = app->get_subcommands().front();
      words += ' ' + app->get_name();
    }
    return words;
  }

  Invocation args_;
  CLI::App app_{"Send and receive messages through a warren broker.", "warren"};
  std::vector<CLI::App*> verbs_;
};

}  // namespace

std::optional<Invocation> parse_command_line(std::vector<std::string> words) {
  return CommandLine().parse(std::move(words));
}

}  // namespace warren::cli
