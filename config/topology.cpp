#include "config/topology.hpp"

#include <utility>

#include "text/display.hpp"

namespace warren::config {

Topology topology_of(Inspector& broker) {
  Topology topology;
  Snapshot snapshot = broker.look();
  for (QueueInfo& queue : snapshot.queues) {
    topology.queues[std::move(queue.name)] = {queue.options, queue.stats};
  }
  for (ExchangeInfo& exchange : snapshot.exchanges) {
    topology.exchanges[std::move(exchange.name)].type = exchange.type;
  }
  for (Binding& binding : broker.bindings()) {
    // Either end may be newer than the snapshot.
    const auto exchange = topology.exchanges.find(binding.exchange);
    if (exchange != topology.exchanges.end() && topology.queues.contains(binding.destination)) {
      exchange->second.bindings.insert({std::move(binding.destination), std::move(binding.key)});
    }
  }
  return topology;
}

std::size_t keep_listable(Topology& topology) {
  std::erase_if(topology.queues,
                [](const auto& queue) { return queue.second.options.exclusive == true; });
  const auto misnamed = [](const auto& entry) { return !is_utf8(entry.first); };
  const auto misdirected = [](const auto& queue) {
    return !is_utf8(queue.second.options.dead_letter.value_or(DeadLetter()).name);
  };
  std::size_t count = std::erase_if(topology.queues, misdirected) +
                      std::erase_if(topology.queues, misnamed) +
                      std::erase_if(topology.exchanges, misnamed);
  for (auto& [name, exchange] : topology.exchanges) {
    std::erase_if(exchange.bindings,
                  [&](const auto& binding) { return !topology.queues.contains(binding.queue); });
    count +=
        std::erase_if(exchange.bindings, [](const auto& binding) { return !is_utf8(binding.key); });
  }
  return count;
}

}  // namespace warren::config
