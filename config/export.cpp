#include "config/export.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "client/exchange_options.hpp"
#include "client/queue_options.hpp"
#include "text/display.hpp"

namespace warren::config {
namespace {

bool is_bare(std::string_view text, std::string_view also = {}) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
           c == '-' || also.find(c) != std::string_view::npos;
  });
}

std::string string_text(std::string_view text) {
  if (is_bare(text, ".*#")) {
    return fmt::format("\"{}\"", text);
  }
  // Whatever could act on a terminal is escaped, and other scripts stay readable.
  const auto flags = printable(text) == text ? toml::format_flags::allow_unicode_strings
                                             : toml::format_flags::none;
  const toml::value<std::string> value{std::string(text)};
  std::ostringstream stream;
  stream << toml::toml_formatter(value, flags);
  return stream.str();
}

std::string key_text(const std::string& name) { return is_bare(name) ? name : string_text(name); }

std::string value_text(bool value, std::string_view /*option*/) { return fmt::to_string(value); }

std::string value_text(std::size_t value, std::string_view option) {
  for (const auto& [unit, bits] : {std::pair{"GiB", 30}, {"MiB", 20}, {"KiB", 10}}) {
    if (option.ends_with("bytes") && value != 0 && value >> bits << bits == value) {
      return fmt::format("\"{}{}\"", value >> bits, unit);
    }
  }
  return std::to_string(value);
}

std::string value_text(const std::string& value, std::string_view /*option*/) {
  return string_text(value);
}

std::string value_text(Overflow value, std::string_view /*option*/) {
  return string_text(to_string(value));
}

std::string value_text(Timeout value, std::string_view /*option*/) {
  using namespace std::chrono_literals;
  if (value == forever) {
    return string_text("forever");
  }
  const std::chrono::nanoseconds time = value.value_or({});
  using Unit = std::pair<const char*, std::chrono::nanoseconds>;
  for (const auto& [name, unit] : {Unit{"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}) {
    if (time % unit == 0ns && (time >= unit || unit == 1s)) {
      return fmt::format("\"{}{}\"", time / unit, name);
    }
  }
  return fmt::format("\"{}.{:03}us\"", time / 1us, (time % 1us).count());
}

std::string value_text(const DeadLetter& value, std::string_view /*option*/) {
  if (detail::is_nowhere(value)) {
    return "false";
  }
  if (value == DeadLetter(value.name)) {
    return string_text(value.name);
  }
  return fmt::format("{{ {} = {}{}{} }}", value.is_exchange ? "exchange" : "queue",
                     string_text(value.name), value.key ? ", key = " + string_text(*value.key) : "",
                     value.may_drop ? ", may_drop = true" : "");
}

template <class Options>
auto text_collector(const Options& options, OptionTexts& texts) {
  return [&](std::string_view name, auto member) {
    if (const auto& value = options.*member) {
      texts[name] = value_text(*value, name);
    }
  };
}

std::string argument_text(const Value& value) {
  switch (value.type()) {
    case HeaderType::text:
      return string_text(value.text());
    case HeaderType::boolean:
    case HeaderType::int64:
      return value.text();
    default:
      return fmt::format("{{ {} = {} }}", to_string(value.type()), string_text(value.text()));
  }
}

std::string binding_line(const Topology::Binding& binding, ExchangeType type) {
  const bool keyless = binding.key.empty() && !uses_keys(type);
  return fmt::format(
      "  {{ {} = {}{}{} }},\n", binding.to_exchange ? "exchange" : "queue",
      string_text(binding.destination), keyless ? "" : ", key = " + string_text(binding.key),
      binding.arguments.empty() ? "" : ", arguments = " + arguments_text(binding.arguments));
}

}  // namespace

OptionTexts option_texts(const QueueOptions& options) {
  OptionTexts texts;
  detail::for_each_option(text_collector(options, texts));
  return texts;
}

OptionTexts option_texts(const ExchangeOptions& options) {
  OptionTexts texts;
  detail::for_each_exchange_option(text_collector(options, texts));
  return texts;
}

std::string arguments_text(const Table& arguments) {
  std::vector<std::string> texts;
  for (const auto& [name, value] : arguments) {
    texts.push_back(fmt::format("{} = {}", key_text(name), argument_text(value)));
  }
  return fmt::format("{{ {} }}", fmt::join(texts, ", "));
}

std::string to_toml(const Topology& topology) {
  std::string text;
  const auto heading = [&](std::string_view section, const std::string& name) {
    text += fmt::format("{}[{}.{}]\n", text.empty() ? "" : "\n", section, key_text(name));
  };
  const auto list = [&](const auto& options) {
    for (const auto& [option, value] : option_texts(options)) {
      text += fmt::format("{} = {}\n", option, value);
    }
  };
  for (const auto& [name, queue] : topology.queues) {
    heading("queues", name);
    list(queue.options);
  }
  for (const auto& [name, exchange] : topology.exchanges) {
    heading("exchanges", name);
    text += fmt::format("type = \"{}\"\n", to_string(exchange.type));
    list(exchange.options);
    if (exchange.bindings.empty()) {
      continue;
    }
    text += "bindings = [\n";
    for (const Topology::Binding& binding : exchange.bindings) {
      text += binding_line(binding, exchange.type);
    }
    text += "]\n";
  }
  return text;
}

}  // namespace warren::config
