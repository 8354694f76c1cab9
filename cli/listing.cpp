#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "descriptor.hpp"
#include "json.hpp"
#include "text.hpp"
#include "verbs.hpp"

// Each listing is built once as JSON, and its text form is drawn from that.
namespace warren::cli {
namespace {

using Row = std::vector<std::string>;

std::string cell(const Json& value) {
  return value.is_string() ? label(value.get_ref<const std::string&>()) : value.dump();
}

/// Counts code points, which is the width of most text on a terminal.
std::size_t width(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], width(row[i]));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      text.append(row[i]).append(widths[i] - width(row[i]) + 2, ' ');
    }
    text.append(row.back()).push_back('\n');
  }
  return text;
}

std::string table(const Json& objects, const Row& columns) {
  std::vector<Row> rows{columns};
  for (std::string& heading : rows.front()) {
    std::ranges::transform(heading, heading.begin(), [](char c) { return std::toupper(c); });
  }
  for (const Json& object : objects) {
    Row& row = rows.emplace_back();
    for (const std::string& column : columns) {
      row.push_back(cell(object.at(column)));
    }
  }
  return aligned(rows);
}

void print_list(const Invocation& args, const Json& objects, const Row& columns) {
  write_output(args.format == Format::json ? json_line(objects) : table(objects, columns));
}

/// A line for each member; a nested object's members join them, and bindings follow as a table.
void print_one(const Invocation& args, const Json& object) {
  if (args.format == Format::json) {
    write_output(json_line(object));
    return;
  }
  std::vector<Row> rows;
  std::string bindings;
  for (const auto& [name, value] : object.items()) {
    if (value.is_object()) {
      for (const auto& [inner_name, inner_value] : value.items()) {
        rows.push_back({inner_name, cell(inner_value)});
      }
    } else if (!value.is_array()) {
      rows.push_back({name, cell(value)});
    } else if (!value.empty()) {
      bindings = '\n' + table(value, {"exchange", "queue", "key"});
    }
  }
  write_output(aligned(rows) + bindings);
}

Json describe(const QueueOptions& options) {
  Json result = Json::object();
  const auto add = [&](const char* name, const auto& option) {
    if (option) {
      result[name] = *option;
    }
  };
  add("exclusive", options.exclusive);
  add("auto_delete", options.auto_delete);
  if (options.overflow) {
    result["overflow"] = to_string(*options.overflow);
  }
  add("max_bytes", options.max_bytes);
  add("max_messages", options.max_messages);
  add("preallocate", options.preallocate);
  return result;
}

Json describe(const QueueInfo& queue) {
  const QueueStats& stats = queue.stats;
  return {{"name", queue.name},       {"ready", stats.ready},
          {"held", stats.held},       {"consumers", stats.consumers},
          {"bytes", stats.bytes},     {"published", stats.published},
          {"acked", stats.acked},     {"requeued", stats.requeued},
          {"dropped", stats.dropped}, {"options", describe(queue.options)}};
}

Json describe(const ExchangeInfo& exchange) {
  return {{"name", exchange.name},
          {"type", to_string(exchange.type)},
          {"bindings", exchange.bindings},
          {"unroutable", exchange.unroutable}};
}

template <class Info>
Json describe_each(const std::vector<Info>& infos) {
  Json result = Json::array();
  for (const Info& info : infos) {
    result.push_back(describe(info));
  }
  return result;
}

/// Prints a queue or an exchange, with the bindings whose `end` names it.
template <class Info>
void show(const Client& mq, const Invocation& args, const Info& info, std::string Binding::* end) {
  Json object = describe(info);
  Json& bindings = object["bindings"] = Json::array();
  for (const Binding& binding : mq.bindings()) {
    if (binding.*end == info.name) {
      bindings.push_back(
          {{"exchange", binding.exchange}, {"queue", binding.queue}, {"key", binding.key}});
    }
  }
  print_one(args, object);
}

}  // namespace

void list_queues(const Client& mq, const Invocation& args) {
  print_list(args, describe_each(mq.queues()),
             {"name", "ready", "held", "consumers", "bytes", "published", "acked", "dropped"});
}

void show_queue(const Client& mq, const Invocation& args) {
  show(mq, args, mq.queues(*args.queue).at(0), &Binding::queue);
}

void list_exchanges(const Client& mq, const Invocation& args) {
  print_list(args, describe_each(mq.exchanges()), {"name", "type", "bindings", "unroutable"});
}

void show_exchange(const Client& mq, const Invocation& args) {
  show(mq, args, mq.exchanges(*args.exchange).at(0), &Binding::exchange);
}

void route(const Client& mq, const Invocation& args) {
  const std::vector<std::string> queues = mq.exchange(*args.exchange).route(args.key);
  std::string lines;
  for (const std::string& queue : queues) {
    lines.append(label(queue)).push_back('\n');
  }
  write_output(args.format == Format::json ? json_line(queues) : lines);
}

void status(const Client& mq, const Invocation& args) {
  const BrokerStatus broker = mq.status();
  print_one(args, {{"dir", broker.dir.native()},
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
