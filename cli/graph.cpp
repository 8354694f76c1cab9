#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <warren/inspector.hpp>

#include "choice.hpp"
#include "client/queue_options.hpp"
#include "descriptor.hpp"
#include "verbs.hpp"
#include "web/links.hpp"

namespace warren::cli {
namespace {

constexpr std::size_t max_keys_on_edge = 8;

/// How a drawing language writes each part. Those of a node take its id and its text, and those of
/// an edge its two ends and its text.
struct Notation {
  std::string_view start;
  std::string_view exchange;
  std::string_view queue;
  std::string_view edge;
  std::string_view bare_edge;
  std::string_view dashed_edge;
  std::string_view end;
  std::string_view line_break;
  /// The characters that could be markup, and how to write one by its number.
  std::string_view markup;
  std::string_view entity;
  std::string_view backslash;
};

constexpr Notation dot{
    .start = "digraph warren {\n  rankdir=LR;\n",
    .exchange = "  {} [shape=hexagon, label=\"{}\"];\n",
    .queue = "  {} [shape=box, style=rounded, label=\"{}\"];\n",
    .edge = "  {} -> {} [label=\"{}\"];\n",
    .bare_edge = "  {} -> {};\n",
    .dashed_edge = "  {} -> {} [style=dashed, label=\"{}\"];\n",
    .end = "}\n",
    .line_break = "\\n",
    .markup = "\"&",
    .entity = "&#{};",
    // Graphviz looks for its own escapes after it has read entities.
    .backslash = "\\\\",
};

constexpr Notation mermaid{
    .start = "flowchart LR\n",
    .exchange = "  {}{{{{\"{}\"}}}}\n",
    .queue = "  {}(\"{}\")\n",
    .edge = "  {0} -->|\"{2}\"| {1}\n",
    .bare_edge = "  {} --> {}\n",
    .dashed_edge = "  {0} -.->|{2}| {1}\n",
    .end = "",
    .line_break = "<br>",
    .markup = "\"&#$%'()*:;<=>[]_`{|}~",
    .entity = "#{};",
    .backslash = "#92;",
};

class Drawing {
 public:
  explicit Drawing(const Notation& notation) : notation_(notation), text_(notation.start) {}

  void add(const ExchangeInfo& exchange) {
    const std::string id = exchanges_[exchange.name] = fmt::format("x{}", exchanges_.size());
    write(notation_.exchange, id,
          escaped(exchange.name)
              .append(notation_.line_break)
              .append(to_string(exchange.type))
              .append(exchange.options.internal == true ? ", internal" : ""));
  }

  /// Draws the queue if it is not there yet.
  const std::string& queue(const std::string& name) {
    const auto [entry, fresh] = queues_.try_emplace(name, fmt::format("q{}", queues_.size()));
    if (fresh) {
      write(notation_.queue, entry->second, escaped(name));
    }
    return entry->second;
  }

  /// One edge for all the bindings with the same two ends.
  void add(std::span<const Binding> bindings) {
    const auto from = exchanges_.find(bindings[0].exchange);
    const bool to_queue = bindings[0].kind == Binding::Kind::queue;
    if (from == exchanges_.end() || (!to_queue && !exchanges_.contains(bindings[0].destination))) {
      return;
    }
    const std::string& to =
        to_queue ? queue(bindings[0].destination) : exchanges_.at(bindings[0].destination);
    if (bindings.size() == 1 && web::caption_of(bindings[0]).empty()) {
      write(notation_.bare_edge, from->second, to);
      return;
    }
    std::string keys = escaped(web::caption_of(bindings[0]));
    for (std::size_t i = 1; i < bindings.size() && i <= max_keys_on_edge; ++i) {
      keys += notation_.line_break;
      keys += i < max_keys_on_edge ? escaped(web::caption_of(bindings[i]))
                                   : fmt::format("and {} more", bindings.size() - i);
    }
    write(notation_.edge, from->second, to, keys);
  }

  /// Draws where a queue's dead letters go, if both ends are in the drawing.
  void add_dead_letters(const QueueInfo& queue) {
    DeadLetter target = queue.options.dead_letter.value_or(detail::own_dead_letters(queue.name));
    if (target.name.empty() && target.key) {
      target = DeadLetter(*target.key);
    }
    const auto& nodes = target.is_exchange ? exchanges_ : queues_;
    if (queues_.contains(queue.name) && nodes.contains(target.name)) {
      write(notation_.dashed_edge, queues_.at(queue.name), nodes.at(target.name), "dead letters");
    }
  }

  void add_alternate(const ExchangeInfo& exchange) {
    const auto to = exchanges_.find(exchange.options.alternate.value_or(""));
    if (exchanges_.contains(exchange.name) && to != exchanges_.end()) {
      write(notation_.dashed_edge, exchanges_.at(exchange.name), to->second, "alternate");
    }
  }

  std::string finish() { return std::move(text_.append(notation_.end)); }

 private:
  template <class... Parts>
  void write(std::string_view form, const Parts&... parts) {
    text_ += fmt::format(fmt::runtime(form), parts...);
  }

  std::string escaped(std::string_view name) const {
    std::string text;
    for (const char c : label(name)) {
      if (c == '\\') {
        text += notation_.backslash;
      } else if (notation_.markup.find(c) != std::string_view::npos) {
        text += fmt::format(fmt::runtime(notation_.entity), int{c});
      } else {
        text += c;
      }
    }
    return text;
  }

  const Notation& notation_;
  std::string text_;
  std::map<std::string, std::string> exchanges_;
  std::map<std::string, std::string> queues_;
};

/// An exchange, and those that its messages can go on to.
std::set<std::string_view> downstream_of(std::string_view start, const Snapshot& now,
                                         const std::vector<Binding>& bindings) {
  std::multimap<std::string_view, std::string_view> steps;
  for (const Binding& binding : bindings) {
    if (binding.kind == Binding::Kind::exchange) {
      steps.emplace(binding.exchange, binding.destination);
    }
  }
  for (const ExchangeInfo& exchange : now.exchanges) {
    if (exchange.options.alternate) {
      steps.emplace(exchange.name, *exchange.options.alternate);
    }
  }
  std::set<std::string_view> reached;
  for (std::vector pending{start}; !pending.empty();) {
    const std::string_view name = pending.back();
    pending.pop_back();
    reached.insert(name);
    while (const auto step = steps.extract(name)) {
      pending.push_back(step.mapped());
    }
  }
  return reached;
}

void graph(const Invocation& args, const Notation& notation) {
  Inspector inspector(args.dir());
  const Snapshot now = inspector.look();
  if (args.exchange && std::ranges::count(now.exchanges, args.exchange, &ExchangeInfo::name) == 0) {
    throw Error(Errc::not_found, fmt::format("there is no exchange {}; see `warren exchange list`",
                                             in_quotes(*args.exchange)));
  }
  const std::vector<Binding> bindings = inspector.bindings();
  const std::string start = args.exchange.value_or("");
  const std::set<std::string_view> chosen = downstream_of(start, now, bindings);
  Drawing drawing(notation);
  for (const ExchangeInfo& exchange : now.exchanges) {
    if (!args.exchange || chosen.contains(exchange.name)) {
      drawing.add(exchange);
    }
  }
  for (const std::span<const Binding> link : web::links_in(bindings)) {
    drawing.add(link);
  }
  if (!args.exchange) {
    for (const QueueInfo& queue : now.queues) {
      drawing.queue(queue.name);
    }
  }
  for (const QueueInfo& queue : now.queues) {
    drawing.add_dead_letters(queue);
  }
  for (const ExchangeInfo& exchange : now.exchanges) {
    drawing.add_alternate(exchange);
  }
  write_output(drawing.finish());
}

}  // namespace

void add_graph(const Verb& program) {
  const auto notation = std::make_shared<const Notation*>(&dot);
  const Verb verb = program.add("graph", "Print the topology for Graphviz or Mermaid",
                                [notation](const Invocation& args) { graph(args, **notation); });
  verb.value("EXCHANGE", "", "Draw only this exchange and what it routes to", verb.args().exchange);
  add_choice<const Notation*>(verb, "--format", "dot by default", *notation,
                              {{"dot", &dot}, {"mermaid", &mermaid}});
  verb.examples({"warren graph | dot -Tsvg > topology.svg", "warren graph logs --format mermaid"});
}

}  // namespace warren::cli
