#include "parser.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <map>
#include <stdexcept>

#include "descriptor.hpp"
#include "manual/outline.hpp"
#include "text/display.hpp"
#include "text/quantity.hpp"

namespace warren::cli {
namespace {

/// Starts a word that CLI11 must take as it is, rather than as a flag, a list in brackets or "++".
/// No real word can hold this byte.
constexpr char literal = '\0';

std::string unmarked(std::string word) {
  std::erase(word, literal);
  return word;
}

}  // namespace

class Parser {
 public:
  struct Traits {
    Verb::Action action;
    std::vector<std::function<void(Invocation&)>> rules;
    bool takes_dir = true;
    bool connects = false;
    bool runs_command = false;
  };

  explicit Parser(void (*define)(Verb&)) {
    app_.set_version_flag("--version", fmt::format("warren {}", version()));
    app_.get_formatter()->column_width(34);
    app_.require_subcommand(0, 1)->allow_extras();
    verbs[&app_] = {};
    Verb program(*this, app_);
    define(program);
    for (auto& [app, traits] : verbs) {
      add_connection_flags(*app, traits);
    }
  }

  std::optional<Invocation> parse(std::vector<std::string> words) {
    if (manual::answer(app_, words)) {
      return {};
    }
    try {
      mark_literals(words);
      std::ranges::reverse(words);
      app_.parse(words);
      finish();
      return args;
    } catch (const CLI::CallForHelp&) {
      write_output(app_.help());
    } catch (const CLI::CallForVersion& answer) {
      write_output(fmt::format("{}\n", answer.what()));
    } catch (const CLI::ParseError& error) {
      refuse(error);
    } catch (const std::invalid_argument& error) {
      refuse(error);
    }
    return {};
  }

  Invocation args;
  std::map<CLI::App*, Traits> verbs;

 private:
  void add_connection_flags(CLI::App& app, const Traits& traits) {
    const Verb verb(*this, app);
    if (traits.takes_dir) {
      verb.value("--dir", "DIR", "The broker's directory; $WARREN_DIR by default",
                 args.connection.dir);
    }
    if (traits.connects) {
      const bool has_timeout = app.get_option_no_throw("--timeout") != nullptr;
      verb.value(has_timeout ? "--connect-timeout" : "--timeout,--connect-timeout", "DURATION",
                 "How long to wait for the broker; 5s by default", args.connection.timeout,
                 parse_duration);
    }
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
    const std::string& name = words.front() == "--dir" && words.size() > 2 ? words[2]
                              : words.front().starts_with("--dir=")        ? words[1]
                                                                           : words[0];
    if (std::ranges::any_of(verbs, [&](const auto& verb) {
          return verb.second.runs_command && verb.first->get_name() == name;
        })) {
      args.command.assign(dashes + 1, words.end());
      words.erase(dashes, words.end());
      if (args.command.empty()) {
        throw std::invalid_argument("a COMMAND must follow `--`");
      }
    } else {
      std::for_each(dashes + 1, words.end(), [](std::string& word) { word.insert(0, 1, literal); });
      words.erase(dashes);
    }
  }

  void finish() {
    const auto [app, path] = chosen();
    const Traits& verb = verbs.at(app);
    if (const std::vector<std::string> extras = app_.remaining(true); !extras.empty()) {
      const std::string_view kind = extras[0].starts_with('-') ? "unknown flag"
                                    : !verb.action             ? "unknown verb"
                                                               : "one argument too many:";
      const bool may_be_command = verb.runs_command && !extras[0].starts_with('-');
      throw std::invalid_argument(fmt::format("{} {}{}", kind, in_quotes(unmarked(extras[0])),
                                              may_be_command ? "; a command goes after `--`" : ""));
    }
    if (!verb.action) {
      throw std::invalid_argument("a verb is needed");
    }
    args.verb = verb.action;
    if (args.connection.name.empty()) {
      args.connection.name = path;
    }
    for (const auto& rule : verb.rules) {
      rule(args);
    }
  }

  /// The last verb read so far, and all of them, such as "warren queue declare".
  std::pair<CLI::App*, std::string> chosen() {
    CLI::App* app = &app_;
    std::string path = app->get_name();
    while (!app->get_subcommands().empty()) {
      app = app->get_subcommands().front();
      path += ' ' + app->get_name();
    }
    return {app, path};
  }

  [[noreturn]] void refuse(const std::exception& error) {
    throw Error(Errc::invalid_argument,
                fmt::format("{}\nSee `{} --help`.", error.what(), chosen().second));
  }

  CLI::App app_{"Send and receive messages through a warren broker, and look inside it.", "warren"};
};

Flag Flag::required() const { return Flag(option_->required()); }
Flag Flag::needs(Flag other) const { return Flag(option_->needs(other.option_)); }
Flag Flag::excludes(Flag other) const { return Flag(option_->excludes(other.option_)); }

Flag Flag::many() const {
  return Flag(option_->get_positional() ? option_->expected(0, -1)->allow_extra_args()
                                        : option_->take_all());
}

Verb Verb::group(const std::string& name, const std::string& help) const {
  const Verb made = add(name, help, Action());
  made.app_->require_subcommand(0, 1);
  return made;
}

Verb Verb::add(const std::string& name, const std::string& help, Action action) const {
  CLI::App* app = app_->add_subcommand(name, help)->footer(std::string());
  parser_->verbs[app].action = std::move(action);
  return {*parser_, *app};
}

Verb Verb::add(const std::string& name, const std::string& help, ClientAction action) const {
  const auto connected = [action = std::move(action)](const Invocation& given) {
    action(connect(given.connection), given);
  };
  return add(name, help, connected).connects();
}

Invocation& Verb::args() const noexcept { return parser_->args; }

Flag Verb::option(const std::string& name, const std::string& type, const std::string& help,
                  std::function<void(const std::string&)> take) const {
  const auto take_all = [name, take = std::move(take)](const CLI::results_t& words) {
    try {
      std::ranges::for_each(words, take, unmarked);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError(name, error.what());
    }
    return true;
  };
  return Flag(app_->add_option(name, take_all, help)->type_name(type));
}

Flag Verb::flag(const std::string& name, const std::string& help,
                std::function<void()> take) const {
  return Flag(app_->add_flag_callback(name, std::move(take), help));
}

Verb Verb::connects() const {
  parser_->verbs[app_].connects = true;
  return *this;
}

Verb Verb::without_dir() const {
  parser_->verbs[app_].takes_dir = false;
  return *this;
}

Verb Verb::runs_command() const {
  parser_->verbs[app_].runs_command = true;
  return *this;
}

Verb Verb::check(std::function<void(Invocation&)> rule) const {
  parser_->verbs[app_].rules.push_back(std::move(rule));
  return *this;
}

Verb Verb::explain(const std::string& text) const {
  const std::string before = app_->get_footer();
  app_->footer(before.empty() ? text : before + "\n\n" + text);
  return *this;
}

Verb Verb::examples(const std::vector<std::string>& lines) const {
  std::string text = "Examples:";
  for (const std::string& line : lines) {
    text += "\n  " + line;
  }
  return explain(text);
}

std::optional<Invocation> parse(void (*define)(Verb&), std::vector<std::string> words) {
  return Parser(define).parse(std::move(words));
}

}  // namespace warren::cli
