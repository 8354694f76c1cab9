#include "daemon/listings.hpp"

#include <algorithm>

#include "client/binding.hpp"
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
      list.push_back({own_name, exchange.definition.type, exchange.bindings.size(),
                      board.unroutable(exchange.counter), exchange.definition.options});
    }
  }
  if (name && list.empty()) {
    detail::fail_no_exchange(*name);
  }
  return list;
}

void add_bindings(std::vector<Binding>& list, const Topology& topology, const std::string& exchange,
                  const std::function<bool(const Topology::Link&)>& is_wanted) {
  const std::ptrdiff_t earlier = std::ssize(list);
  for (const auto& [link, targets] : topology.exchanges().at(exchange).bindings) {
    if (is_wanted(link)) {
      const auto* queue = std::get_if<shm::QueueId>(&link.destination);
      list.push_back({exchange,
                      queue != nullptr ? topology.queues().at(*queue).name
                                       : std::get<std::string>(link.destination),
                      link.key, queue != nullptr ? Binding::Kind::queue : Binding::Kind::exchange,
                      detail::decode_arguments(link.arguments)});
    }
  }
  // Those of one destination are in order already.
  std::ranges::stable_sort(list.begin() + earlier, list.end(), {}, [](const Binding& binding) {
    return std::tie(binding.kind, binding.destination);
  });
}

std::vector<Binding> list_bindings(const Topology& topology) {
  std::vector<Binding> list;
  for (const auto& [name, exchange] : topology.exchanges()) {
    if (!name.empty()) {
      add_bindings(list, topology, name, [](const Topology::Link&) { return true; });
    }
  }
  return list;
}

}  // namespace warren::daemon
