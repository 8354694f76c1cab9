#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>
#include <warren/inspector.hpp>

#include "client/exchange_options.hpp"
#include "client/queue_options.hpp"
#include "descriptor.hpp"
#include "header_json.hpp"
#include "note.hpp"
#include "process.hpp"
#include "report.hpp"
#include "text/display.hpp"
#include "verbs.hpp"
#include "web/links.hpp"

namespace warren::cli {
namespace {

template <class Plain>
void put_option(Json& object, const char* name, const Plain& value) {
  object[name] = value;
}

void put_option(Json& object, const char* name, Overflow value) { object[name] = to_string(value); }

void put_option(Json& object, const char* name, Timeout value) {
  object[name] = value == forever ? Json("forever")
                                  : Json(std::chrono::duration<double>(value.value_or({})).count());
}

void put_option(Json& object, const char* name, const DeadLetter& target) {
  object[target.is_exchange ? "dead_letter_exchange" : name] =
      detail::is_nowhere(target) ? Json(false) : Json(target.name);
  if (target.key) {
    object["dead_letter_key"] = *target.key;
  }
  if (target.may_drop) {
    object["dead_letter_may_drop"] = true;
  }
}

template <class Options>
Json describe_options(const Options& options) {
  Json result = Json::object();
  const auto add = [&](const char* name, auto member) {
    if (const auto& option = options.*member) {
      put_option(result, name, *option);
    }
  };
  if constexpr (std::is_same_v<Options, QueueOptions>) {
    detail::for_each_option(add);
  } else {
    detail::for_each_exchange_option(add);
  }
  return result;
}

Json describe(const QueueInfo& queue) {
  const QueueStats& stats = queue.stats;
  return {{"name", queue.name},
          {"ready", stats.ready},
          {"held", stats.held},
          {"consumers", stats.consumers},
          {"bytes", stats.bytes},
          {"published", stats.published},
          {"acked", stats.acked},
          {"requeued", stats.requeued},
          {"dropped", stats.dropped},
          {"expired", stats.expired},
          {"dead_lettered", stats.dead_lettered},
          {"options", describe_options(queue.options)}};
}

Json describe(const ExchangeInfo& exchange) {
  return {{"name", exchange.name},
          {"type", to_string(exchange.type)},
          {"bindings", exchange.bindings},
          {"unroutable", exchange.unroutable},
          {"options", describe_options(exchange.options)}};
}

Json describe(const Binding& binding) {
  constexpr std::array fields{"queue", "to_exchange", "alternate"};
  Json result{{"exchange", binding.exchange},
              {fields.at(static_cast<std::size_t>(binding.kind)), binding.destination},
              {"key", binding.key}};
  if (!binding.arguments.empty()) {
    put_headers(result, "arguments", binding.arguments);
  }
  return result;
}

Json describe(const ClientInfo& client) {
  std::uint64_t consumers = 0;
  std::uint64_t held = 0;
  Json queues = Json::array();
  for (const Holding& holding : client.holdings) {
    consumers += holding.consumers;
    held += holding.held;
    queues.push_back(
        {{"queue", holding.queue}, {"consumers", holding.consumers}, {"held", holding.held}});
  }
  return {{"pid", client.pid},      {"name", client.name}, {"state", state_of(client)},
          {"consumers", consumers}, {"held", held},        {"queues", std::move(queues)}};
}

template <class Info>
Json describe_each(const std::vector<Info>& infos) {
  Json result = Json::array();
  for (const Info& info : infos) {
    result.push_back(describe(info));
  }
  return result;
}

bool are_plain(const std::vector<Binding>& bindings) {
  return std::ranges::all_of(bindings, [](const Binding& binding) {
    return binding.kind == Binding::Kind::queue && binding.arguments.empty();
  });
}

/// In a table, each row has the same columns.
Json describe_bindings(const Invocation& args, const std::vector<Binding>& bindings) {
  if (args.format == Format::json || are_plain(bindings)) {
    return describe_each(bindings);
  }
  constexpr std::array kinds{"queue", "exchange", "alternate"};
  Json rows = Json::array();
  for (const Binding& binding : bindings) {
    rows.push_back({{"exchange", binding.exchange},
                    {"destination", binding.destination},
                    {"key", binding.key},
                    {"kind", kinds.at(static_cast<std::size_t>(binding.kind))},
                    {"arguments", web::arguments_caption(binding.arguments)}});
  }
  return rows;
}

/// A queue or an exchange, with the bindings that start or end at it.
template <class Info>
Json with_bindings(const Invocation& args, Inspector& inspector, const Info& info,
                   Binding::Kind kind) {
  std::vector<Binding> bindings = inspector.bindings();
  std::erase_if(bindings, [&](const Binding& binding) {
    return (binding.kind != kind || binding.destination != info.name) &&
           (kind != Binding::Kind::exchange || binding.exchange != info.name);
  });
  Json object = describe(info);
  object["bindings"] = describe_bindings(args, bindings);
  return object;
}

void explain_route(const Invocation& args, std::span<const std::string_view> more_keys) {
  const std::string key = args.key.value_or("");
  const std::vector<Binding> matched =
      Inspector(args.dir()).explain(*args.exchange, key, args.headers, more_keys);
  print_list(args, describe_bindings(args, matched),
             are_plain(matched)
                 ? std::vector<std::string>{"queue", "key"}
                 : std::vector<std::string>{"destination", "key", "kind", "exchange", "arguments"});
  if (matched.empty()) {
    note(
        fmt::format("no binding of exchange {} matches key {}{}; `warren exchange show` lists them",
                    in_quotes(*args.exchange), in_quotes(key),
                    args.headers.empty() ? "" : " with those headers"));
  }
}

}  // namespace

void list_queues(const Client& mq, const Invocation& args) {
  Json queues = describe_each(mq.queues());
  if (args.format != Format::json) {
    for (Json& queue : queues) {
      queue.emplace("dead", Json(queue["dead_lettered"]));
      queue.emplace("durable", queue["options"].value("durable", false) ? "yes" : "no");
    }
  }
  print_list(args, queues,
             {"name", "ready", "held", "consumers", "bytes", "published", "acked", "dropped",
              "expired", "dead", "durable"});
}

void show_queue(const Client& mq, const Invocation& args) {
  Inspector inspector(args.dir());
  Json queue = with_bindings(args, inspector, mq.queues(*args.queue).at(0), Binding::Kind::queue);
  Json& clients = queue["clients"] = Json::array();
  for (const ClientInfo& client : inspector.look(*args.queue).clients) {
    if (!client.holdings.empty()) {
      clients.emplace_back(describe(client)).erase("queues");
    }
  }
  print_one(args, queue);
}

void list_exchanges(const Client& mq, const Invocation& args) {
  print_list(args, describe_each(mq.exchanges()), {"name", "type", "bindings", "unroutable"});
}

void show_exchange(const Client& mq, const Invocation& args) {
  Inspector inspector(args.dir());
  print_one(args, with_bindings(args, inspector, mq.exchanges(*args.exchange).at(0),
                                Binding::Kind::exchange));
}

void route(const Client& mq, const Invocation& args) {
  const std::vector<std::string_view> more_keys(args.keys.begin(), args.keys.end());
  if (args.explain) {
    explain_route(args, more_keys);
    return;
  }
  const std::vector<std::string> queues =
      mq.exchange(*args.exchange).route(args.key.value_or(""), args.headers, more_keys);
  std::string lines;
  for (const std::string& queue : queues) {
    lines.append(label(queue)).push_back('\n');
  }
  write_output(args.format == Format::json ? json_line(queues) : lines);
}

void list_clients(const Invocation& args) {
  print_list(args, describe_each(Inspector(args.dir()).look().clients),
             {"pid", "name", "state", "consumers", "held"});
}

void show_client(const Invocation& args) {
  std::vector<ClientInfo> clients = Inspector(args.dir()).look().clients;
  std::erase_if(clients, [&](const ClientInfo& client) {
    return client.name != args.client && std::to_string(client.pid) != args.client;
  });
  if (clients.empty()) {
    throw Error(Errc::not_found,
                fmt::format("no client has {} as its pid or its name; see `warren client list`",
                            in_quotes(args.client)));
  }
  for (const ClientInfo& client : clients) {
    write_output(&client == clients.data() || args.format == Format::json ? "" : "\n");
    print_one(args, describe(client));
  }
}

void status(const Client& mq, const Invocation& args) {
  const BrokerStatus broker = mq.status();
  Json listeners = Json::array();
  for (const std::string& url : broker.listeners) {
    listeners.push_back({{"url", url}});
  }
  print_one(args, {{"dir", broker.dir.native()},
                   {"data", broker.data},
                   {"version", broker.version},
                   {"pid", broker.pid},
                   {"clients", broker.clients},
                   {"queues", broker.queues},
                   {"exchanges", broker.exchanges},
                   {"bindings", broker.bindings},
                   {"memory_bytes", broker.memory_bytes},
                   {"memory_limit", broker.memory_limit},
                   {"listeners", listeners}});
}

}  // namespace warren::cli
