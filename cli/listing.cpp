#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>
#include <warren/inspector.hpp>

#include "descriptor.hpp"
#include "note.hpp"
#include "process.hpp"
#include "report.hpp"
#include "text/display.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

Json describe(const QueueOptions& options) {
  Json result = Json::object();
  const auto add = [&](const char* name, const auto& option) {
    if (option) {
      result[name] = *option;
    }
  };
  const auto add_seconds = [&](const char* name, const std::optional<Timeout>& option) {
    if (option) {
      result[name] = option == forever
                         ? Json("forever")
                         : Json(std::chrono::duration<double>(option->value_or({})).count());
    }
  };
  add("durable", options.durable);
  add("exclusive", options.exclusive);
  add("auto_delete", options.auto_delete);
  if (options.overflow) {
    result["overflow"] = to_string(*options.overflow);
  }
  add("max_bytes", options.max_bytes);
  add("max_messages", options.max_messages);
  add_seconds("ttl", options.ttl);
  add("max_attempts", options.max_attempts);
  add_seconds("retry_delay", options.retry_delay);
  if (const auto& target = options.dead_letter) {
    result[target->is_exchange ? "dead_letter_exchange" : "dead_letter"] = target->name;
  }
  add("preallocate", options.preallocate);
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
          {"options", describe(queue.options)}};
}

Json describe(const ExchangeInfo& exchange) {
  return {{"name", exchange.name},
          {"type", to_string(exchange.type)},
          {"bindings", exchange.bindings},
          {"unroutable", exchange.unroutable}};
}

Json describe(const Binding& binding) {
  return {{"exchange", binding.exchange}, {"queue", binding.destination}, {"key", binding.key}};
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

/// A queue or an exchange, with the bindings whose `end` names it.
template <class Info>
Json with_bindings(Inspector& inspector, const Info& info, std::string Binding::* end) {
  std::vector<Binding> bindings = inspector.bindings();
  std::erase_if(bindings, [&](const Binding& binding) { return binding.*end != info.name; });
  Json object = describe(info);
  object["bindings"] = describe_each(bindings);
  return object;
}

void explain_route(const Invocation& args) {
  const std::string key = args.key.value_or("");
  const std::vector<Binding> matched = Inspector(args.dir()).explain(*args.exchange, key);
  print_list(args, describe_each(matched), {"queue", "key"});
  if (matched.empty()) {
    note(fmt::format("no binding of exchange {} matches key {}; `warren exchange show` lists them",
                     in_quotes(*args.exchange), in_quotes(key)));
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
  Json queue = with_bindings(inspector, mq.queues(*args.queue).at(0), &Binding::destination);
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
  print_one(args, with_bindings(inspector, mq.exchanges(*args.exchange).at(0), &Binding::exchange));
}

void route(const Client& mq, const Invocation& args) {
  if (args.explain) {
    explain_route(args);
    return;
  }
  const std::vector<std::string> queues = mq.exchange(*args.exchange).route(args.key.value_or(""));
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
  print_one(args, {{"dir", broker.dir.native()},
                   {"data", broker.data},
                   {"version", broker.version},
                   {"pid", broker.pid},
                   {"clients", broker.clients},
                   {"queues", broker.queues},
                   {"exchanges", broker.exchanges},
                   {"bindings", broker.bindings},
                   {"memory_bytes", broker.memory_bytes},
                   {"memory_limit", broker.memory_limit}});
}

}  // namespace warren::cli
