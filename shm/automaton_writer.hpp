#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <warren/info.hpp>

#include "shm/automaton_pattern.hpp"
#include "shm/board.hpp"

namespace warren::shm {

/// A queue, or the name of an exchange.
using Destination = std::variant<QueueId, std::string>;

/// The targets of one binding, which lie side by side.
struct Targets {
  RouteOffset first = 0;
  std::uint32_t count = 0;
};

/// The daemon's side of one routes file.
class AutomatonWriter {
 public:
  static constexpr std::uint64_t min_bytes = std::uint64_t{32} << 10;

  /// Starts a file of `bytes`, a power of two, which clients do not see until `publish`.
  AutomatonWriter(Board& board, std::uint64_t bytes);

  std::uint64_t bytes() const noexcept { return mapping_.size(); }
  /// Whether any one change fits, whose arguments have so much text.
  bool has_room(std::size_t argument_bytes) const noexcept;
  bool is_half_empty(std::size_t argument_bytes) const noexcept;

  void publish();
  /// Has publishers drop their cached routes. Follows each change to a published file.
  void announce() const noexcept { board_.broker().generation.fetch_add(1, acq_rel); }

  void declare(std::string_view exchange, const ExchangeDefinition& definition,
               std::uint32_t counter);
  /// Its bindings go first.
  void remove(std::string_view exchange) const;
  /// Returns what `unbind` takes. Under a fanout exchange the key counts for nothing.
  Targets bind(std::string_view exchange, const Pattern& pattern, const Destination& destination);
  void unbind(Targets targets) const;

 private:
  RouteOffset allocate(std::size_t bytes) noexcept;
  RouteOffset add_node(RouteOffset parent, std::string_view word) noexcept;
  RouteOffset child(RouteOffset parent, std::string_view text) noexcept;
  RouteOffset wildcard(RouteOffset parent, bool is_hash) noexcept;
  void add_target(RouteOffset node, std::uint64_t destination) noexcept;

  Board& board_;
  NewFile file_;
  Mapping mapping_;
  RoutesView routes_;
  std::uint64_t used_;
  std::uint32_t hash_nodes_ = 0;
};

}  // namespace warren::shm
