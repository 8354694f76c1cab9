#include "option_flags.hpp"

#include <fmt/core.h>

#include <memory>
#include <set>
#include <stdexcept>

#include "choice.hpp"
#include "config/values.hpp"
#include "text/display.hpp"
#include "text/quantity.hpp"

namespace warren::cli {
namespace {

/// Cuts `word` at the first `mark`, before which there must be something.
std::pair<std::string, std::string> split_at(char mark, const std::string& word,
                                             std::string_view form) {
  const std::size_t at = word.find(mark);
  if (at == std::string::npos || at == 0) {
    throw std::invalid_argument(fmt::format("{} is not {}", in_quotes(word), form));
  }
  return {word.substr(0, at), word.substr(at + 1)};
}

void add_dead_letters(const Verb& verb) {
  const auto target = [&option = verb.args().queue_options.dead_letter]() -> DeadLetter& {
    return option ? *option : option.emplace();
  };
  const Flag queue = verb.option(
      "--dead-letter", "QUEUE", "The queue for dead letters", [target](const std::string& name) {
        if (name.empty()) {
          throw std::invalid_argument(
              "the name is empty; to drop dead letters, use --no-dead-letter");
        }
        target().name = name;
      });
  const Flag exchange =
      verb.option("--dead-letter-exchange", "EXCHANGE", "Route dead letters through this exchange",
                  [target](const std::string& name) {
                    target().name = name;
                    target().is_exchange = true;
                  })
          .excludes(queue);
  verb.option("--dead-letter-key", "KEY", "Route them by this key instead of their own",
              [target](const std::string& key) { target().key = key; })
      .needs(exchange);
  verb.flag("--dead-letter-may-drop", "Drop those that no queue takes",
            [target] { target().may_drop = true; })
      .needs(exchange);
  verb.flag("--no-dead-letter", "Drop dead letters", [target] { target() = DeadLetter::none(); })
      .excludes(queue)
      .excludes(exchange);
}

}  // namespace

void add_capacity(const Verb& verb) {
  QueueOptions& options = verb.args().queue_options;
  add_choice<Overflow>(verb, "--overflow", "What a full queue does to a publish", options.overflow,
                       {{"block", Overflow::block},
                        {"reject", Overflow::reject},
                        {"drop-oldest", Overflow::drop_oldest},
                        {"skip", Overflow::skip},
                        {"dead-letter", Overflow::dead_letter}});
  verb.value("--max-bytes", "SIZE", "The room for messages; 256M by default", options.max_bytes,
             parse_size);
  verb.value("--max-messages", "N", "The most unclaimed messages", options.max_messages,
             parse_count_or_zero);
  verb.value("--max-ready-bytes", "SIZE", "The most bytes in their bodies", options.max_ready_bytes,
             parse_size);
  verb.value("--max-priority", "N", "Deliver higher priorities first, up to N",
             options.max_priority, parse_count_or_zero);
}

void add_failures(const Verb& verb) {
  QueueOptions& options = verb.args().queue_options;
  verb.value("--ttl", "DURATION", "How long a message may wait", options.ttl, parse_duration);
  verb.value("--max-attempts", "N", "Failures before a message is a dead letter; 0 is never",
             options.max_attempts, parse_count_or_zero);
  verb.value("--retry-delay", "DURATION", "The wait before a first retry; 100ms by default",
             options.retry_delay, parse_duration);
  add_dead_letters(verb);
}

void add_lifetime(const Verb& verb) {
  QueueOptions& options = verb.args().queue_options;
  verb.flag("--durable", "Keep it and its messages over a reboot", options.durable, true);
  verb.flag("--auto-delete", "Delete the queue when its last consumer leaves", options.auto_delete,
            true);
  verb.value("--expires", "DURATION", "Delete the queue once it has been unused for this long",
             options.expires, parse_duration);
  verb.flag("--single-active", "Deliver only to the oldest consumer", options.single_active, true);
  verb.flag("--preallocate", "Commit all its memory now, and keep it", options.preallocate, true);
  verb.value("--label", "TEXT", "Text to keep with the queue", options.label);
}

void add_headers(const Verb& verb, const std::string& purpose) {
  Table& headers = verb.args().headers;
  verb.option("--header", "NAME=VALUE", purpose + "; may be repeated",
              [&headers](const std::string& word) {
                headers.emplace_back(split_at('=', word, "NAME=VALUE"));
              })
      .many();
  verb.option("--typed-header", "TYPE:NAME=VALUE", "The same with a type, as in int32:pages=7",
              [&headers](const std::string& word) {
                constexpr std::string_view form = "TYPE:NAME=VALUE";
                const auto [start, text] = split_at('=', word, form);
                const auto [type, name] = split_at(':', start, form);
                headers.emplace_back(name, config::parse_value(type, text));
              })
      .many();
}

void add_arguments(const Verb& verb) {
  add_headers(verb, "A header for a headers exchange to match");
  const auto match = std::make_shared<std::optional<Match>>();
  add_choice<Match>(verb, "--match", "Which of those a message must have; all by default", *match,
                    {{"all", Match::all},
                     {"any", Match::any},
                     {"all-with-x", Match::all_with_x},
                     {"any-with-x", Match::any_with_x}});
  verb.check([match](Invocation& args) {
    if (*match) {
      args.headers.emplace_back("x-match", to_string(**match));
    }
    std::set<std::string_view> names;
    for (const auto& [name, value] : args.headers) {
      if (!names.insert(name).second) {
        throw std::invalid_argument(
            fmt::format("header {} comes twice; a binding takes one value, so bind once for each",
                        in_quotes(name)));
      }
    }
  });
}

void add_routing(const Verb& verb) {
  add_headers(verb, "Give the message a header");
  verb.option("--also-key", "KEY", "A further routing key; may be repeated",
              [&keys = verb.args().keys](const std::string& word) { keys.push_back(word); })
      .many();
}

}  // namespace warren::cli
