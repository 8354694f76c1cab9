#include "config/topology.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "bridge/options.hpp"
#include "text/display.hpp"

namespace warren::config {
namespace {

bool is_listable(const QueueOptions& options) {
  const DeadLetter target = options.dead_letter.value_or(DeadLetter());
  return is_utf8(target.name) && is_utf8(target.key.value_or("")) &&
         is_utf8(options.label.value_or(""));
}

bool is_listable(const ExchangeOptions& options) { return is_utf8(options.alternate.value_or("")); }

bool is_listable(const Topology::Binding& binding) {
  const Table& arguments = binding.arguments;
  return is_utf8(binding.key) && std::ranges::all_of(arguments, [](const auto& argument) {
           return is_utf8(argument.first) && is_utf8(argument.second.text());
         });
}

}  // namespace

bool Topology::Binding::operator<(const Binding& other) const {
  const auto order = std::tie(to_exchange, destination, key) <=>
                     std::tie(other.to_exchange, other.destination, other.key);
  const auto parts = [](const Table::value_type& argument) {
    return std::tuple(std::string_view(argument.first), argument.second.type(),
                      std::string_view(argument.second.text()));
  };
  return std::is_neq(order)
             ? std::is_lt(order)
             : std::ranges::lexicographical_compare(arguments, other.arguments, {}, parts, parts);
}

Topology topology_of(Inspector& broker) {
  Topology topology;
  Snapshot snapshot = broker.look();
  for (QueueInfo& queue : snapshot.queues) {
    topology.queues[std::move(queue.name)] = {queue.options, queue.stats};
  }
  for (ExchangeInfo& exchange : snapshot.exchanges) {
    topology.exchanges[std::move(exchange.name)] = {exchange.type, exchange.options};
  }
  for (Binding& binding : broker.bindings()) {
    Topology::Binding listed{binding.kind == Binding::Kind::exchange,
                             std::move(binding.destination), std::move(binding.key),
                             std::move(binding.arguments)};
    // Either end may be newer than the snapshot.
    const auto exchange = topology.exchanges.find(binding.exchange);
    if (exchange != topology.exchanges.end() && topology.has_destination(listed)) {
      exchange->second.bindings.insert(std::move(listed));
    }
  }
  return topology;
}

std::size_t keep_listable(Topology& topology) {
  // These belong to a client or to a bridge, which declares them.
  std::erase_if(topology.queues, [](const auto& queue) {
    return queue.second.options.exclusive == true || queue.first.starts_with(bridge::queue_prefix);
  });
  const auto unlistable = [](const auto& entry) {
    return !is_utf8(entry.first) || !is_listable(entry.second.options);
  };
  std::size_t count =
      std::erase_if(topology.queues, unlistable) + std::erase_if(topology.exchanges, unlistable);
  for (auto& [name, exchange] : topology.exchanges) {
    std::erase_if(exchange.bindings,
                  [&](const auto& binding) { return !topology.has_destination(binding); });
    count +=
        std::erase_if(exchange.bindings, [](const auto& binding) { return !is_listable(binding); });
  }
  return count;
}

}  // namespace warren::config
