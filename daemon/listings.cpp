#include "daemon/listings.hpp"

#include <algorithm>

#include "shm/census.hpp"

namespace warren::daemon {

namespace {

template <class Map>
auto select(const Map& map, const std::optional<std::string>& name) {
  return name ? map.equal_range(*name) : std::pair(map.begin(), map.end());
}

}  // namespace

std::vector<QueueInfo> list_queues(const Topology& topology, QueueStore& queues,
                                   const std::optional<std::string>& name) {
  std::vector<QueueInfo> list;
  for (auto [entry, end] = select(topology.queue_ids(), name); entry != end; ++entry) {
    QueueInfo& info =
        list.emplace_back(QueueInfo{entry->first, topology.queues().at(entry->second).options, {}});
    queues.visit(entry->second,
                 [&](const shm::Segment& queue) { info.stats = shm::stats_of(queue); });
  }
  if (name && list.empty()) {
    detail::fail_no_queue(*name);
  }
  return list;
}

std::vector<ExchangeInfo> list_exchanges(const Topology& topology, const shm::Board& board,
                                         const std::optional<std::string>& name) {
  std::vector<ExchangeInfo> list;
  for (auto [entry, end] = select(topology.exchanges(), name); entry != end; ++entry) {
    const auto& [own_name, exchange] = *entry;
    if (name || !own_name.empty()) {
      list.push_back(
          {own_name, exchange.type, exchange.bindings.size(), board.unroutable(exchange.counter)});
    }
  }
  if (name && list.empty()) {
    detail::fail_no_exchange(*name);
  }
  return list;
}

std::vector<Binding> list_bindings(const Topology& topology) {
  std::vector<Binding> list;
  for (const auto& [id, queue] : topology.queues()) {
    for (const auto& [exchange, key] : queue.bindings) {
      if (!exchange.empty()) {
        list.push_back({exchange, queue.name, key});
      }
    }
  }
  std::ranges::sort(list, {}, [](const Binding& binding) {
    return std::tie(binding.exchange, binding.queue, binding.key);
  });
  return list;
}

}  // namespace warren::daemon
