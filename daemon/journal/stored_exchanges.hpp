#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/journal/format.hpp"

namespace warren::journal {

/// The bindings that lead to one queue or exchange.
class StoredBindings {
 public:
  void apply(bool binds, const StoredBinding& binding);

  auto begin() const noexcept { return bindings_.begin(); }
  auto end() const noexcept { return bindings_.end(); }
  std::size_t size() const noexcept { return bindings_.size(); }
  /// About how long their entries are.
  std::uint64_t bytes() const noexcept { return bytes_; }

 private:
  std::set<StoredBinding> bindings_;
  std::uint64_t bytes_ = 0;
};

/// What a journal says of exchanges, and of the bindings between them.
class StoredExchanges {
 public:
  struct Exchange {
    ExchangeDefinition definition;
    StoredBindings bindings;
  };

  /// For a change that `is_of_exchange`.
  void apply(const Change& change);
  /// Calls `visit` with changes that would declare everything.
  void describe(const std::function<void(const Change&)>& visit) const;
  /// About how long those are.
  std::uint64_t bytes() const noexcept { return bytes_; }

  /// Those that outlast a reboot: the durable ones, the sources of `bindings`, and all that lead to
  /// one of these. A source whose declaration was lost to damage has its binding's type.
  std::map<std::string, Exchange> needed(const std::vector<const StoredBindings*>& bindings) const;

 private:
  std::map<std::string, Exchange> exchanges_;
  std::uint64_t bytes_ = 0;
};

}  // namespace warren::journal
