#include "config/file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "client/binding.hpp"
#include "client/exchange_options.hpp"
#include "client/protocol.hpp"
#include "client/queue_options.hpp"
#include "config/bridges.hpp"
#include "config/mistakes.hpp"
#include "config/source.hpp"
#include "config/suggestion.hpp"
#include "config/users.hpp"
#include "config/values.hpp"
#include "shm/automaton_pattern.hpp"
#include "text/display.hpp"
#include "text/quantity.hpp"

namespace warren::config {
namespace {

std::string_view remedy_for(const toml::parse_error& error) {
  const auto says = [&](std::string_view words) {
    return error.description().find(words) != std::string_view::npos;
  };
  if (says("utf-8") || says("\\u0000")) {
    return "save the file as UTF-8";
  }
  if (says("after '\\r'")) {
    return "save the file with LF or CRLF line ends";
  }
  if (says("\\u00A0")) {
    return "that is a no-break space; type a plain one";
  }
  if (says("redefine")) {
    return "keep one of the two";
  }
  if (says("table header")) {
    return R"(write a heading as [queues.jobs], or with other characters as [queues."my jobs"])";
  }
  return R"(write each line as name = value, with text in straight quotes: max_bytes = "64MiB")";
}

[[noreturn]] void refuse(const std::string& reason) { throw std::invalid_argument(reason); }

/// A string, number or boolean as it would be typed after a flag.
std::string word_of(const toml::node& node) {
  if (const auto* string = node.as_string()) {
    return string->get();
  }
  if (const auto* integer = node.as_integer()) {
    return std::to_string(integer->get());
  }
  if (const auto* number = node.as_floating_point()) {
    return fmt::to_string(number->get());
  }
  if (const auto* boolean = node.as_boolean()) {
    return fmt::to_string(boolean->get());
  }
  refuse("this takes one value; write it as a number, true or false, or text in quotes");
}

void parse(const toml::node& node, std::string_view /*option*/, bool& value) {
  value = index_of(word_of(node), {"false", "true"}) == 1;
}

void parse(const toml::node& node, std::string_view option, std::size_t& value) {
  const std::string word = word_of(node);
  value = option.ends_with("bytes") ? parse_size(word) : parse_count_or_zero(word);
}

void parse(const toml::node& node, std::string_view /*option*/, std::string& value) {
  value = word_of(node);
}

void parse(const toml::node& node, std::string_view /*option*/, Overflow& value) {
  std::string word = word_of(node);
  std::ranges::replace(word, '-', '_');
  value = Overflow(index_of(word, names_up_to(Overflow::dead_letter)));
}

void parse(const toml::node& node, std::string_view /*option*/, Timeout& value) {
  value = parse_duration(word_of(node));
}

void parse(const toml::node& node, std::string_view /*option*/, DeadLetter& value) {
  if (const toml::table* table = node.as_table()) {
    for (const auto& [field, entry] : *table) {
      const std::size_t index = index_of(field, {"queue", "exchange", "key", "may_drop"});
      if (index == 3) {
        parse(entry, field, value.may_drop);
      } else {
        (index == 2 ? value.key.emplace() : value.name) = word_of(entry);
      }
    }
    value.is_exchange = table->contains("exchange");
    if (value.is_exchange && table->contains("queue")) {
      refuse("this names both a queue and an exchange; keep one");
    }
  } else if (node.is_string()) {
    value.name = word_of(node);
  } else if (node.value_exact<bool>() == false) {
    return;
  }
  if (detail::is_nowhere(value)) {
    refuse(R"(write a queue's name in quotes, or { exchange = "NAME" }, or false to drop them)");
  }
}

/// Sets the option that is called `key`, and lists all that there are.
template <class Options>
auto option_reader(std::string_view key, const toml::node& node, Options& options, Words& names) {
  return [&, key](std::string_view name, auto member) {
    names.push_back(name);
    if (name == key) {
      parse(node, name, (options.*member).emplace());
    }
  };
}

Value parse_argument(const toml::node& node) {
  if (const toml::table* typed = node.as_table(); typed != nullptr && typed->size() == 1) {
    return parse_value(typed->cbegin()->first, word_of(typed->cbegin()->second));
  }
  if (!node.is_string() && !node.is_number() && !node.is_boolean()) {
    refuse(R"(write an argument as text, a number, true or false, or a type: { int32 = "5" })");
  }
  return parse_value(node.is_string()    ? "text"
                     : node.is_boolean() ? "boolean"
                     : node.is_integer() ? "int64"
                                         : "float64",
                     word_of(node));
}

/// Turns a document into a `File`. A step that finds a mistake throws, and the walk goes on with
/// the next key.
class Reader {
 public:
  Reader(File& file, Mistakes& mistakes) : file_(file), mistakes_(mistakes) {}

  void read(const toml::table& document) {
    const Words sections{"broker", "users", "queues", "exchanges", "bridges"};
    for_each_key(document, [&](std::string_view name, const toml::node& node) {
      if (const Words names = setting_names(); std::ranges::count(names, name) != 0) {
        refuse("this is a setting; put it under the heading [broker]");
      }
      if (name == "bindings") {
        refuse(R"(these go under their [exchanges.NAME]: bindings = [{ queue = "q", key = "k" }])");
      }
      index_of(name, sections);
      table_of(node, name == "broker" ? "broker" : fmt::format("{}.NAME", name));
    });
    // Bindings name queues and exchanges, so those come first.
    read_section(document["broker"], &Reader::read_setting);
    read_section(document["users"], &Reader::read_user);
    read_section(document["bridges"], &Reader::read_bridge);
    read_section(document["queues"], &Reader::read_queue);
    if (const toml::table* exchanges = document["exchanges"].as_table()) {
      for (const auto& entry : *exchanges) {
        file_.topology.exchanges[std::string(entry.first)];
      }
    }
    read_section(document["exchanges"], &Reader::read_exchange);
  }

 private:
  template <class Step>
  void attempt(const toml::node& node, std::string_view subject, const Step& step) {
    try {
      step();
    } catch (const std::invalid_argument& error) {
      const std::string_view reason = error.what();
      mistakes_.add(node.source().begin.line, reason.starts_with(in_quotes(subject))
                                                  ? std::string(reason)
                                                  : fmt::format("{}: {}", label(subject), reason));
    } catch (const Error& error) {
      mistakes_.add(node.source().begin.line, error.what());
    }
  }

  template <class Step>
  void for_each_key(const toml::table& table, const Step& step) {
    for (const auto& entry : table) {
      attempt(entry.second, entry.first, [&] { step(entry.first.str(), entry.second); });
    }
  }

  void read_section(toml::node_view<const toml::node> section,
                    void (Reader::*read_entry)(std::string_view, const toml::node&)) {
    if (const toml::table* table = section.as_table()) {
      for_each_key(*table, std::bind_front(read_entry, this));
    }
  }

  static const toml::table& table_of(const toml::node& node, std::string_view heading) {
    if (!node.is_table()) {
      refuse(fmt::format("write this as the heading [{}], in single brackets, with its keys below",
                         heading));
    }
    return *node.as_table();
  }

  /// TOML reads [queues.a.b] as the key "b" of the queue "a".
  static void refuse_split_name(std::string_view section, std::string_view name,
                                std::string_view key, const toml::node& node) {
    if (node.is_table()) {
      refuse(fmt::format("a name with a dot goes in quotes, as in [{}.{}]", section,
                         in_quotes(fmt::format("{}.{}", name, key))));
    }
  }

  static Words setting_names() {
    Words names;
    for (const Setting& setting : all_settings()) {
      names.emplace_back(setting.name);
    }
    return names;
  }

  void read_setting(std::string_view name, const toml::node& node) {
    const Setting& setting = all_settings()[index_of(name, setting_names())];
    std::string word;
    if (setting.kind == Setting::Kind::list && node.is_array()) {
      for (const toml::node& item : *node.as_array()) {
        word += word_of(item) + ',';
      }
    } else {
      word = word_of(node);
    }
    if (word.find('\0') != std::string::npos) {
      refuse("this holds a NUL character; remove it");
    }
    setting.take(file_.settings,
                 setting.kind == Setting::Kind::path ? path_in(file_.path, word) : word);
  }

  void read_bridge(std::string_view name, const toml::node& node) {
    bridge::Options options;
    options.name = name;
    const toml::table& table = table_of(node, fmt::format("bridges.{}", in_quotes(name)));
    std::size_t taken = 0;
    for_each_key(table, [&](std::string_view key, const toml::node& value) {
      refuse_split_name("bridges", name, key, value);
      std::vector<std::string> words;
      if (const toml::array* list = value.as_array()) {
        std::ranges::transform(*list, std::back_inserter(words), word_of);
      } else {
        words.push_back(word_of(value));
      }
      take_bridge_key(options, key, words, file_.path);
      ++taken;
    });
    if (taken == table.size()) {
      complete_bridge(options);
      file_.settings.bridges.push_back(std::move(options));
    }
  }

  void read_user(std::string_view name, const toml::node& node) {
    check_user_name(name);
    const toml::table& table = table_of(node, fmt::format("users.{}", in_quotes(name)));
    const auto hash = table[password_key].value_exact<std::string>();
    if (!hash || table.size() != 1) {
      refuse("a user has only a password_hash; remove this, and use `warren user add`");
    }
    file_.settings.amqp.users.emplace(name, amqp::PasswordHash::parse(*hash));
  }

  static void read_option(std::string_view key, const toml::node& node, QueueOptions& options) {
    Words names;
    detail::for_each_option(option_reader(key, node, options, names));
    index_of(key, names);
    if (options.exclusive == true) {
      refuse("an exclusive queue goes with its client; declare it in that program");
    }
  }

  void read_queue(std::string_view name, const toml::node& node) {
    Topology::Queue& queue = file_.topology.queues[std::string(name)];
    queue.line = node.source().begin.line;
    detail::Request request{.verb = detail::Verb::declare_queue, .name = std::string(name)};
    detail::validate(request);
    if (name.starts_with(shm::private_prefix)) {
      refuse("names that start so are for private queues; choose another");
    }
    const toml::table& table = table_of(node, fmt::format("queues.{}", in_quotes(name)));
    for_each_key(table, [&](std::string_view key, const toml::node& value) {
      if (key != "dead_letter") {
        refuse_split_name("queues", name, key, value);
      }
      request.options = queue.options;
      read_option(key, value, request.options);
      detail::validate(request);
      queue.options = request.options;
    });
  }

  void read_exchange(std::string_view name, const toml::node& node) {
    detail::check_length("exchange name", name);
    if (name.empty()) {
      refuse("the default exchange cannot be declared or bound; name another");
    }
    Topology::Exchange& exchange = file_.topology.exchanges[std::string(name)];
    exchange.line = node.source().begin.line;
    const toml::table& table = table_of(node, fmt::format("exchanges.{}", in_quotes(name)));
    bool all_known = true;
    for_each_key(table, [&](std::string_view key, const toml::node& value) {
      const bool known_so_far = std::exchange(all_known, false);
      if (key != "bindings") {
        refuse_split_name("exchanges", name, key, value);
      }
      Words names{"type", "bindings"};
      detail::for_each_exchange_option(option_reader(key, value, exchange.options, names));
      if (const std::size_t index = index_of(key, names); index == 0) {
        exchange.type = ExchangeType(index_of(word_of(value), names_up_to(ExchangeType::headers)));
      } else if (index == 1) {
        read_bindings(value, table["type"].value_or(std::string_view()), exchange);
      } else if (key == "alternate") {
        detail::check_length("alternate exchange's name", *exchange.options.alternate);
      }
      all_known = known_so_far;
    });
    if (all_known && !table.contains("type")) {
      refuse(R"(this exchange has no type; add type = "direct", "fanout", "topic" or "headers")");
    }
  }

  void read_bindings(const toml::node& node, std::string_view type, Topology::Exchange& exchange) {
    if (!node.is_array()) {
      refuse(R"(write these as a list: bindings = [{ queue = "q", key = "k" }])");
    }
    for (const toml::node& binding : *node.as_array()) {
      attempt(binding, "bindings", [&] { exchange.bindings.insert(read_binding(binding, type)); });
    }
  }

  Topology::Binding read_binding(const toml::node& node, std::string_view type) const {
    if (const toml::table* table = node.as_table()) {
      for (const auto& entry : *table) {
        index_of(entry.first, {"queue", "exchange", "key", "arguments"});
      }
    }
    const toml::node_view fields(node);
    const bool needs_key = type == "direct" || type == "topic";
    const bool to_exchange = static_cast<bool>(fields["exchange"]);
    const auto name = fields[to_exchange ? "exchange" : "queue"].value_exact<std::string>();
    const auto key = fields["key"].value_exact<std::string>();
    if (!name || (to_exchange && fields["queue"]) || (!key && (needs_key || fields["key"]))) {
      refuse(R"(write each as { queue = "q", key = "k" } or { exchange = "x", key = "k" }; )"
             "only a fanout or headers exchange needs no key");
    }
    detail::check_length("binding key", key.value_or(""));
    if (to_exchange) {
      check_listed("exchange", *name, file_.topology.exchanges);
    } else {
      check_listed("queue", *name, file_.topology.queues);
    }
    Table arguments = read_arguments(fields["arguments"].node());
    if (type == "headers" && !shm::Pattern{{}, arguments}.match()) {
      refuse(R"(x-match is one of "all", "any", "all-with-x" and "any-with-x")");
    }
    return {to_exchange, *name, key.value_or(""), std::move(arguments)};
  }

  static Table read_arguments(const toml::node* node) {
    Table arguments;
    if (node != nullptr && !node->is_table()) {
      refuse(R"(write them as arguments = { x-match = "any", format = "pdf" })");
    }
    if (node != nullptr) {
      for (const auto& [name, value] : *node->as_table()) {
        arguments.emplace_back(name.str(), parse_argument(value));
      }
    }
    detail::check_arguments(detail::encode_arguments(arguments));
    return arguments;
  }

  template <class Map>
  void check_listed(std::string_view kind, const std::string& name, const Map& listed) const {
    if (listed.contains(name)) {
      return;
    }
    Words names;
    // Each search takes as long as the list is.
    if (!mistakes_.overflowing()) {
      for (const auto& entry : listed) {
        names.emplace_back(entry.first);
      }
    }
    refuse(fmt::format("this file has no {} {}; {}", kind, in_quotes(name),
                       closest(name, names)
                           ? suggestion(name, names)
                           : fmt::format("add the heading [{}s.{}]", kind, in_quotes(name))));
  }

  File& file_;
  Mistakes& mistakes_;
};

}  // namespace

File read_file(const std::string& path) {
  File file{.path = path == "-" ? "stdin" : path};
  Mistakes mistakes(file.path);
  try {
    Reader(file, mistakes).read(toml::parse(read_text(path)));
  } catch (const toml::parse_error& error) {
    mistakes.add(error.source().begin.line,
                 fmt::format("{}; {}", error.description(), remedy_for(error)));
  }
  mistakes.raise(Errc::invalid_argument);
  return file;
}

}  // namespace warren::config
