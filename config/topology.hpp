#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <warren/inspector.hpp>

namespace warren::config {

/// Queues, exchanges and bindings, as a file lists them or as a broker has them.
struct Topology {
  struct Queue {
    QueueOptions options;
    QueueStats stats{};      ///< Of a broker's.
    std::uint32_t line = 0;  ///< Of a file's.
  };
  struct Binding {
    bool to_exchange = false;
    std::string destination;
    std::string key;
    Table arguments{};  ///< Sorted by name.

    bool operator<(const Binding& other) const;
  };
  struct Exchange {
    ExchangeType type = ExchangeType::direct;
    ExchangeOptions options{};
    std::set<Binding> bindings{};
    std::uint32_t line = 0;
  };

  std::map<std::string, Queue> queues;
  std::map<std::string, Exchange> exchanges;

  bool empty() const noexcept { return queues.empty() && exchanges.empty(); }
  bool has_destination(const Binding& binding) const {
    return binding.to_exchange ? exchanges.contains(binding.destination)
                               : queues.contains(binding.destination);
  }
};

inline bool uses_keys(ExchangeType type) noexcept {
  return type == ExchangeType::direct || type == ExchangeType::topic;
}

/// All that the broker has now.
Topology topology_of(Inspector& broker);

/// Removes what no file can list: exclusive queues, which belong to their clients, and whatever has
/// text that is not UTF-8. Returns how many there were of the second kind.
std::size_t keep_listable(Topology& topology);

}  // namespace warren::config
