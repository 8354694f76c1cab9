#include <algorithm>
#include <array>

#include "descriptor.hpp"
#include "message_json.hpp"
#include "printer.hpp"
#include "report.hpp"
#include "table.hpp"
#include "text/display.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

std::string_view standing_of(const Message& message) {
  constexpr std::array names{"ready", "held", "delayed", "dead"};
  return names.at(static_cast<std::size_t>(message.standing));
}

std::string header_of(const Message& message, std::string_view name) {
  const auto found = std::ranges::find(message.headers, name, &Table::value_type::first);
  return found != message.headers.end() ? found->second.text() : "";
}

void print_overview(const Invocation& args, const std::vector<Message>& messages) {
  constexpr std::size_t max_body_bytes = 200;
  std::vector<std::string> columns{"standing", "attempt", "key", "bytes", "body"};
  Json rows = Json::array();
  bool has_dead = false;
  for (const Message& message : messages) {
    const std::string reason = header_of(message, "x-dead-reason");
    const std::string died = reason.empty() ? header_of(message, "x-last-death-reason") : reason;
    has_dead |= !died.empty();
    std::size_t end = std::min(message.body.size(), max_body_bytes);
    while (end < message.body.size() && end < max_body_bytes + 3 &&
           (message.body[end] & 0xc0) == 0x80) {
      ++end;
    }
    rows.push_back(
        {{"standing", standing_of(message)},
         {"attempt", message.attempt},
         {"priority", message.priority.value_or(0)},
         {"key", message.key},
         {"reason", died},
         {"bytes", message.body.size()},
         {"body", message.body.substr(0, end) + (end < message.body.size() ? "…" : "")}});
  }
  if (has_dead) {
    columns.insert(columns.begin() + 3, "reason");
  }
  if (std::ranges::any_of(messages,
                          [](const Message& message) { return message.priority.has_value(); })) {
    columns.insert(columns.begin() + 2, "priority");
  }
  print_list(args, rows, columns);
}

}  // namespace

void peek(const Client& mq, const Invocation& args) {
  const std::vector<Message> messages =
      mq.existing_queue(*args.queue).peek(args.count.value_or(10));
  if (args.format == Format::text && output_is_terminal()) {
    print_overview(args, messages);
    return;
  }
  Printer printer(args.format);
  for (const Message& message : messages) {
    if (args.format == Format::json) {
      write_output(to_json_line(message, *args.queue, standing_of(message)));
    } else {
      printer.print(message.body);
    }
  }
}

}  // namespace warren::cli
