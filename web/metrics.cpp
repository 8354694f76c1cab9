#include "web/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <warren/client.hpp>

#include "bridge/card.hpp"
#include "text/display.hpp"

namespace warren::web {
namespace {

/// A name is itself unless it is not UTF-8 or could act on a terminal. Then it is quoted, and so is
/// any name that could be taken for such a one.
std::string label_pair(std::string_view label, std::string_view name) {
  const bool looks_quoted = name.starts_with('"') && name.find('\\') != std::string_view::npos;
  std::string value = printable(name);
  if (looks_quoted || value != name) {
    value = in_quotes(name);
  }
  std::string text = fmt::format("{}=\"", label);
  for (const char byte : value) {
    if (byte == '"' || byte == '\\' || byte == '\n') {
      text += '\\';
    }
    text += byte == '\n' ? 'n' : byte;
  }
  return text + '"';
}

/// Things of one kind, each with its labels in braces.
template <class Thing>
using Labelled = std::vector<std::pair<std::string, const Thing*>>;

class Exposition {
 public:
  /// A name that ends in "_total" is a counter, and any other is a gauge.
  template <class Thing, class Read>
  void add(std::string_view name, std::string_view help, const Labelled<Thing>& things, Read read) {
    text_ += fmt::format("# HELP warren_{0} {1}\n# TYPE warren_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, thing] : things) {
      fmt::format_to(std::back_inserter(text_), "warren_{}{} {}\n", name, labels,
                     static_cast<std::uint64_t>(std::invoke(read, *thing)));
    }
  }

  void add(std::string_view name, std::string_view help, std::uint64_t value,
           const std::string& labels = {}) {
    add(name, help, Labelled<std::uint64_t>{{labels, &value}}, std::identity());
  }

  std::string take() && { return std::move(text_); }

 private:
  std::string text_;
};

void add_broker(Exposition& out, const Snapshot& snapshot) {
  out.add("build_info", "The release that reads these metrics.", 1,
          '{' + label_pair("version", version()) + '}');
  out.add("daemon_running", "Whether a daemon serves the broker.", snapshot.daemon_running ? 1 : 0);
  out.add("memory_bytes", "Memory that all queues take.", snapshot.memory_bytes);
  out.add("memory_limit_bytes", "The most memory for all queues.", snapshot.memory_limit);
  out.add("queues", "Queues in the broker.", snapshot.queues.size());
  out.add("damaged_queues", "Queues whose counters cannot be read.", snapshot.damaged.size());
  out.add("exchanges", "Exchanges in the broker.", snapshot.exchanges.size());
  out.add("bindings", "Bindings in the broker.", snapshot.bindings);
  out.add("clients", "Clients that are alive.",
          std::ranges::count_if(snapshot.clients, &ClientInfo::alive));
}

void add_queues(Exposition& out, const Snapshot& snapshot) {
  Labelled<QueueStats> queues;
  for (const QueueInfo& queue : snapshot.queues) {
    if (!std::ranges::binary_search(snapshot.damaged, queue.name)) {
      queues.emplace_back('{' + label_pair("queue", queue.name) + '}', &queue.stats);
    }
  }
  out.add("queue_ready_messages", "Messages that wait for a consumer.", queues, &QueueStats::ready);
  out.add("queue_held_messages", "Messages claimed and not settled.", queues, &QueueStats::held);
  out.add("queue_consumers", "Consumers of the queue.", queues, &QueueStats::consumers);
  out.add("queue_memory_bytes", "Memory committed for messages.", queues, &QueueStats::bytes);
  out.add("queue_published_total", "Messages that entered.", queues, &QueueStats::published);
  out.add("queue_acked_total", "Messages acknowledged.", queues, &QueueStats::acked);
  out.add("queue_requeued_total", "Messages that came back.", queues, &QueueStats::requeued);
  out.add("queue_dropped_total", "Messages dropped.", queues, &QueueStats::dropped);
  out.add("queue_expired_total", "Messages that outlived their ttl.", queues, &QueueStats::expired);
  out.add("queue_dead_lettered_total", "Messages moved away as dead letters.", queues,
          &QueueStats::dead_lettered);
}

void add_exchanges(Exposition& out, const Snapshot& snapshot) {
  Labelled<ExchangeInfo> exchanges;
  for (const ExchangeInfo& exchange : snapshot.exchanges) {
    exchanges.emplace_back(fmt::format("{{{},{}}}", label_pair("exchange", exchange.name),
                                       label_pair("type", to_string(exchange.type))),
                           &exchange);
  }
  out.add("exchange_bindings", "Bindings of the exchange.", exchanges, &ExchangeInfo::bindings);
  out.add("exchange_unroutable_total", "Publishes that matched no queue.", exchanges,
          &ExchangeInfo::unroutable);
}

void add_bridges(Exposition& out, const std::vector<bridge::Status>& all) {
  using bridge::Counts;
  Labelled<bridge::Status> bridges;
  Labelled<bridge::Status> states;
  Labelled<Counts> counts;
  for (const bridge::Status& status : all) {
    const std::string name = label_pair("bridge", status.name);
    bridges.emplace_back('{' + name + '}', &status);
    counts.emplace_back('{' + name + '}', &status.counts);
    states.emplace_back(fmt::format("{{{},{},{}}}", name, label_pair("url", status.url),
                                    label_pair("state", name_of(status.state))),
                        &status);
  }
  out.add("bridge_up", "Whether the bridge is connected and nothing holds it up.", bridges,
          [](const bridge::Status& status) { return status.state == bridge::State::running; });
  out.add("bridge_info", "The far broker, and the bridge's state.", states,
          [](const bridge::Status&) { return 1; });
  out.add("bridge_lag_messages", "Messages at the source or on their way.", counts, &Counts::lag);
  out.add("bridge_carried_total", "Messages that the other side took.", counts, &Counts::carried);
  out.add("bridge_skipped_total", "Messages that had crossed before, or were for nobody.", counts,
          &Counts::skipped);
  out.add("bridge_refusals_total", "Times that the other side refused.", counts, &Counts::refusals);
  out.add("bridge_link_failures_total", "Connections that failed or were lost.", counts,
          &Counts::link_failures);
}

}  // namespace

std::string metrics_text(Inspector& broker) {
  const Snapshot snapshot = broker.look();
  Exposition out;
  add_broker(out, snapshot);
  add_queues(out, snapshot);
  add_exchanges(out, snapshot);
  add_bridges(out, bridge::read_cards(broker.dir(), snapshot));
  return std::move(out).take();
}

}  // namespace warren::web
