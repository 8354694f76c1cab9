#include "web/site.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <warren/client.hpp>

#include "bridge/card.hpp"
#include "text/display.hpp"
#include "web/links.hpp"
#include "web/metrics.hpp"
#include "web/stuck.hpp"

// The JSON is for page/model.js alone. Its rows are arrays, since there may be tens of thousands.
namespace warren::web {
namespace {

using nlohmann::json;

constexpr std::string_view page =
#include "page.inc"
    ;

json state_of(const Snapshot& snapshot, const std::filesystem::path& dir) {
  json queues = json::array();
  for (const auto& [name, options, stats] : snapshot.queues) {
    queues.push_back({label(name), stats.ready, stats.held, stats.consumers, stats.bytes,
                      stats.published, stats.acked, stats.requeued, stats.dropped,
                      stats.dead_lettered, std::ranges::binary_search(snapshot.damaged, name)});
  }
  json exchanges = json::array();
  for (const ExchangeInfo& exchange : snapshot.exchanges) {
    const ExchangeOptions& options = exchange.options;
    exchanges.push_back(
        {label(exchange.name), to_string(exchange.type), exchange.bindings, exchange.unroutable,
         options.alternate ? json(label(*options.alternate)) : json(), options.durable == true,
         options.auto_delete == true, options.internal == true});
  }
  json clients = json::array();
  for (const ClientInfo& client : snapshot.clients) {
    json holdings = json::array();
    for (const Holding& holding : client.holdings) {
      holdings.push_back({label(holding.queue), holding.consumers, holding.held, holding.progress});
    }
    clients.push_back(
        {client.id, client.pid, label(client.name), client.alive, std::move(holdings)});
  }
  json bridges = json::array();
  for (const bridge::Status& status : bridge::read_cards(dir, snapshot)) {
    bridges.push_back({label(status.name), printable(status.url), name_of(status.state),
                       printable(status.reason), status.counts.lag, status.counts.carried});
  }
  return {{"dir", label(dir.native())},
          {"version", version()},
          {"seconds", std::chrono::duration<double>(snapshot.time.time_since_epoch()).count()},
          {"generation", std::to_string(snapshot.generation)},  // Too large for a JS number.
          {"stuckSeconds", stuck_seconds},
          {"memory", snapshot.memory_bytes},
          {"memoryLimit", snapshot.memory_limit},
          {"bindings", snapshot.bindings},
          {"queues", std::move(queues)},
          {"exchanges", std::move(exchanges)},
          {"bridges", std::move(bridges)},
          {"clients", std::move(clients)}};
}

/// For each two that are bound: their names, whether the second is an exchange, the number of
/// bindings, and what the first few match.
json links_of(const std::vector<Binding>& bindings) {
  constexpr std::size_t keys_shown = 3;
  json links = json::array();
  for (const std::span<const Binding> link : links_in(bindings)) {
    json& row = links.emplace_back(json{label(link[0].exchange), label(link[0].destination),
                                        link[0].kind == Binding::Kind::exchange, link.size()});
    for (const Binding& binding : link.first(std::min(link.size(), keys_shown))) {
      row.push_back(clipped(label(caption_of(binding)), 300));
    }
  }
  return links;
}

}  // namespace

std::optional<Document> Site::get(std::string_view path) {
  if (path == "/") {
    return Document{"text/html; charset=utf-8", std::string(page)};
  }
  if (path == "/metrics") {
    return Document{"text/plain; version=0.0.4; charset=utf-8", metrics_text(inspector_)};
  }
  if (path == "/state.json") {
    return Document{"application/json", state_of(inspector_.look(), inspector_.dir()).dump()};
  }
  if (path == "/links.json") {
    return Document{"application/json", links_of(inspector_.bindings()).dump()};
  }
  return {};
}

}  // namespace warren::web
