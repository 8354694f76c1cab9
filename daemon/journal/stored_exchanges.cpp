#include "daemon/journal/stored_exchanges.hpp"

#include <vector>

namespace warren::journal {

void StoredBindings::apply(bool binds, const StoredBinding& binding) {
  const std::uint64_t bytes =
      16 + binding.exchange.size() + binding.key.size() + binding.arguments.size();
  if (binds) {
    bytes_ += bindings_.insert(binding).second ? bytes : 0;
  } else {
    bytes_ -= bindings_.erase(binding) * bytes;
  }
}

void StoredExchanges::apply(const Change& change) {
  const auto bytes_now = [&]() -> std::uint64_t {
    const auto found = exchanges_.find(change.name);
    if (found == exchanges_.end()) {
      return 0;
    }
    const auto& [definition, bindings] = found->second;
    // Each binding's entry has the name too.
    return 64 + definition.options.alternate.value_or("").size() + bindings.bytes() +
           change.name.size() * (1 + bindings.size());
  };
  bytes_ -= bytes_now();
  if (change.tag == Tag::declare_exchange) {
    exchanges_[change.name].definition = change.definition;
  } else if (change.tag == Tag::remove_exchange) {
    exchanges_.erase(change.name);
  } else if (const auto found = exchanges_.find(change.name); found != exchanges_.end()) {
    found->second.bindings.apply(change.tag == Tag::bind_exchange, change.binding);
  }
  bytes_ += bytes_now();
}

void StoredExchanges::describe(const std::function<void(const Change&)>& visit) const {
  for (const auto& [name, exchange] : exchanges_) {
    visit({.tag = Tag::declare_exchange, .name = name, .definition = exchange.definition});
    for (const StoredBinding& binding : exchange.bindings) {
      visit({.tag = Tag::bind_exchange, .name = name, .binding = binding});
    }
  }
}

std::map<std::string, StoredExchanges::Exchange> StoredExchanges::needed(
    const std::vector<const StoredBindings*>& bindings) const {
  std::map<std::string, Exchange> kept;
  std::vector<std::string> fresh;
  const auto keep = [&](const std::string& name, ExchangeType type) {
    if (!kept.contains(name)) {
      const auto found = exchanges_.find(name);
      kept.emplace(name, found != exchanges_.end() ? found->second : Exchange{{type}, {}});
      fresh.push_back(name);
    }
  };
  const auto keep_sources = [&](const StoredBindings& of) {
    for (const StoredBinding& binding : of) {
      keep(binding.exchange, binding.type);
    }
  };
  std::multimap<std::string, std::string> by_alternate;
  for (const auto& [name, exchange] : exchanges_) {
    if (const auto& alternate = exchange.definition.options.alternate) {
      by_alternate.emplace(*alternate, name);
    }
    if (exchange.definition.options.durable == true) {
      keep(name, {});
    }
  }
  for (const StoredBindings* of : bindings) {
    keep_sources(*of);
  }
  while (!fresh.empty()) {
    const std::string name = std::move(fresh.back());
    fresh.pop_back();
    keep_sources(kept.at(name).bindings);
    for (auto [user, end] = by_alternate.equal_range(name); user != end; ++user) {
      keep(user->second, {});
    }
  }
  return kept;
}

}  // namespace warren::journal
