#include "api/naive_router.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "api/naive_topic.hpp"

namespace warren::test {

namespace {

using Kind = Binding::Kind;

const Value* first_named(const Table& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Table::value_type::first);
  return found != table.end() ? &found->second : nullptr;
}

bool are_equal(const Value& a, const Value& b) {
  const auto is_integer = [](const Value& value) {
    return value.type() >= HeaderType::int8 && value.type() <= HeaderType::uint64;
  };
  return is_integer(a) && is_integer(b) ? a.as_int() == b.as_int() : a == b;
}

bool headers_match(const Table& arguments, const Table& headers) {
  const Value* stated = first_named(arguments, "x-match");
  const std::string match = stated != nullptr ? stated->text() : "all";
  bool all = true;
  bool any = false;
  for (const auto& [name, wanted] : arguments) {
    if (name != "x-match" && (match.ends_with("-with-x") || !name.starts_with("x-"))) {
      const Value* value = first_named(headers, name);
      const bool holds = value != nullptr && (wanted == Value() || are_equal(wanted, *value));
      all &= holds;
      any |= holds;
    }
  }
  return match.starts_with("all") ? all : any;
}

bool binding_matches(ExchangeType type, const Binding& binding,
                     const NaiveRouter::Subject& message) {
  if (type == ExchangeType::headers) {
    return headers_match(binding.arguments, message.headers);
  }
  return std::ranges::any_of(message.keys, [&](const std::string& key) {
    return type == ExchangeType::fanout ||
           (type == ExchangeType::topic ? topic_matches(binding.key, key) : binding.key == key);
  });
}

template <class Destination>
void rebind(const Destination& destination, const Exchange& source, const Binding& binding,
            bool binds) {
  if (binds) {
    destination.bind(source, binding.key, binding.arguments);
  } else {
    destination.unbind(source, binding.key, binding.arguments);
  }
}

void rebind(const Client& mq, const Binding& binding, bool binds) {
  if (binding.kind == Kind::queue) {
    rebind(mq.queue(binding.destination), mq.exchange(binding.exchange), binding, binds);
  } else {
    rebind(mq.exchange(binding.destination), mq.exchange(binding.exchange), binding, binds);
  }
}

}  // namespace

NaiveRouter::Way NaiveRouter::route(const Subject& message) const {
  Way way;
  std::set<std::string> seen;
  for (Texts open{message.exchange}; !open.empty();) {
    const std::string name = open.back();
    open.pop_back();
    if (!exchanges.contains(name) || !seen.insert(name).second) {
      continue;
    }
    const auto& [type, options] = exchanges.at(name);
    const std::size_t before = way.bindings.size();
    for (const Binding& binding : bindings) {
      if (binding.exchange == name && binding_matches(type, binding, message)) {
        way.bindings.push_back(binding);
        if (binding.kind == Kind::queue) {
          way.queues.insert(binding.destination);
        } else {
          open.push_back(binding.destination);
        }
      }
    }
    if (way.bindings.size() == before && options.alternate) {
      way.bindings.push_back({name, *options.alternate, "", Kind::alternate});
      open.push_back(*options.alternate);
    }
  }
  return way;
}

void NaiveRouter::bind(const Binding& binding) {
  if (std::ranges::count(bindings, binding) == 0) {
    bindings.push_back(binding);
  }
}

// NOLINTBEGIN(misc-no-recursion)
void NaiveRouter::unbind_if(const std::function<bool(const Binding&)>& goes) {
  const std::vector<Binding> before = bindings;
  std::erase_if(bindings, goes);
  for (const Binding& binding : before) {
    const auto source = exchanges.find(binding.exchange);
    if (source != exchanges.end() && source->second.options.auto_delete == true &&
        std::ranges::count(bindings, binding.exchange, &Binding::exchange) == 0) {
      remove(binding.exchange, Kind::exchange);
    }
  }
}

void NaiveRouter::remove(const std::string& name, Kind kind) {
  // Queues and exchanges have different names here.
  exchanges.erase(name);
  is_durable_queue.erase(name);
  unbind_if([&](const Binding& binding) {
    return binding.exchange == name || (binding.destination == name && binding.kind == kind);
  });
}
// NOLINTEND(misc-no-recursion)

void NaiveRouter::reboot() {
  std::erase_if(is_durable_queue, [](const auto& queue) { return !queue.second; });
  std::set<std::string> kept;
  for (const auto& [name, durable] : is_durable_queue) {
    kept.insert(name);
  }
  for (std::size_t round = 0; round < exchanges.size(); ++round) {
    for (const auto& [name, exchange] : exchanges) {
      if (exchange.options.durable == true ||
          kept.contains(exchange.options.alternate.value_or(""))) {
        kept.insert(name);
      }
    }
    for (const Binding& binding : bindings) {
      if (kept.contains(binding.destination)) {
        kept.insert(binding.exchange);
      }
    }
  }
  std::erase_if(exchanges, [&](const auto& exchange) { return !kept.contains(exchange.first); });
  std::erase_if(bindings,
                [&](const Binding& binding) { return !kept.contains(binding.destination); });
}

std::string Rewiring::any_key(const Texts& words) {
  const std::string& key = words[below(words.size())];
  return below(2) == 0 ? key : key + "." + words[below(words.size())];
}

Table Rewiring::any_headers() {
  const std::vector<Value> values{1, std::uint8_t{1}, 2, "1", true, {}};
  Table headers;
  for (const char* name : {"a", "b", "x-c"}) {
    if (below(2) == 0) {
      headers.emplace_back(name, values[below(values.size())]);
    }
  }
  return headers;
}

void Rewiring::declare(const Client& mq) {
  const std::string name = any_name('e');
  auto& [type, options] =
      model_.exchanges.try_emplace(name, ExchangeDefinition{ExchangeType(below(4))}).first->second;
  // Each declaration states one more option at most.
  ExchangeOptions wanted;
  if (const std::size_t option = below(6); option == 0) {
    wanted.durable = options.durable = options.durable.value_or(below(2) == 0);
  } else if (option == 1) {
    wanted.auto_delete = options.auto_delete = true;
  } else if (option == 2) {
    wanted.alternate = options.alternate = options.alternate.value_or(any_name('e'));
  }
  mq.exchange(name, type, wanted);
}

void Rewiring::bind(const Client& mq) {
  Binding binding{any_name('e'), any_name(below(2) == 0 ? 'q' : 'e'),
                  any_key({"a", "b", "*", "#"})};
  binding.kind = binding.destination[0] == 'q' ? Kind::queue : Kind::exchange;
  if (!model_.exchanges.contains(binding.exchange) ||
      (binding.kind == Kind::exchange && !model_.exchanges.contains(binding.destination))) {
    return;
  }
  if (binding.kind == Kind::queue) {
    model_.is_durable_queue.emplace(binding.destination, false);
  }
  binding.arguments = any_headers();
  if (const std::size_t match = below(6); match < 4) {
    binding.arguments.emplace_back("x-match", to_string(Match(match)));
  }
  model_.bind(binding);
  std::ranges::shuffle(binding.arguments, random_);
  rebind(mq, binding, true);
}

void Rewiring::change(const Client& mq) {
  const std::size_t choice = below(48);
  const std::string queue = any_name('q');
  const std::string exchange = any_name('e');
  if (choice < 10) {
    declare(mq);
  } else if (choice < 36) {
    bind(mq);
  } else if (choice < 42 && !model_.bindings.empty()) {
    const Binding binding = model_.bindings[below(model_.bindings.size())];
    rebind(mq, binding, false);
    model_.unbind_if([&](const Binding& other) { return other == binding; });
  } else if (choice < 45) {
    mq.queue(queue, {.durable = true});
    model_.is_durable_queue[queue] = true;
  } else if (choice < 47) {
    mq.queue(queue).remove();
    model_.remove(queue, Kind::queue);
  } else if (model_.exchanges.contains(exchange)) {
    mq.exchange(exchange).remove();
    model_.remove(exchange, Kind::exchange);
  }
}

std::optional<NaiveRouter::Subject> Rewiring::any_message() {
  if (model_.exchanges.empty()) {
    return std::nullopt;
  }
  auto exchange = model_.exchanges.begin();
  std::advance(exchange, below(model_.exchanges.size()));
  NaiveRouter::Subject message{exchange->first, {}, any_headers()};
  for (const auto& header : below(4) == 0 ? any_headers() : Table()) {
    message.headers.push_back(header);
  }
  std::ranges::shuffle(message.headers, random_);
  do {
    message.keys.push_back(any_key({"a", "b", "c"}));
  } while (below(4) == 0);
  return message;
}

void Rewiring::expect_listings(const Client& mq) const {
  std::map<std::string, ExchangeDefinition> listed;
  for (const ExchangeInfo& exchange : mq.exchanges()) {
    listed[exchange.name] = {exchange.type, exchange.options};
    EXPECT_EQ(mq.find_exchange(exchange.name), listed[exchange.name]) << exchange.name;
  }
  EXPECT_EQ(listed, model_.exchanges);
  EXPECT_EQ(lines_of(mq.bindings()), lines_of(model_.bindings));
}

Texts lines_of(const std::vector<Binding>& bindings) {
  Texts lines;
  for (const auto& [exchange, destination, key, kind, arguments] : bindings) {
    std::string& line = lines.emplace_back(exchange);
    line.append(kind == Kind::queue ? " -> " : kind == Kind::exchange ? " => " : " else ");
    line.append(destination).append(key.empty() ? "" : " ").append(key);
    line.append(arguments.empty() ? "" : " " + Value::table(arguments).text());
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace warren::test
