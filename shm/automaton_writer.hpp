#pragma once

#include <cstdint>
#include <string_view>
#include <warren/options.hpp>

#include "shm/automaton_layout.hpp"
#include "shm/board.hpp"

namespace warren::shm {

/// The daemon's side of one routes file.
class AutomatonWriter {
 public:
  static constexpr std::uint64_t min_bytes = std::uint64_t{32} << 10;

  /// Starts a file of `bytes`, a power of two, which clients do not see until `publish`.
  AutomatonWriter(Board& board, std::uint64_t bytes);

  std::uint64_t bytes() const noexcept { return mapping_.size(); }
  /// Whether any one change fits.
  bool has_room() const noexcept;
  bool is_half_empty() const noexcept;

  void publish();
  /// Has publishers drop their cached routes. Follows each change to a published file.
  void announce() const noexcept { board_.broker().generation.fetch_add(1, acq_rel); }

  void declare(std::string_view exchange, ExchangeType type, std::uint32_t counter);
  /// Its bindings go first.
  void remove(std::string_view exchange) const;
  /// Returns what `unbind` takes. Under a fanout exchange the key counts for nothing.
  RouteOffset bind(std::string_view exchange, std::string_view key, QueueId queue);
  void unbind(RouteOffset target) const;

 private:
  RouteOffset allocate(std::size_t bytes) noexcept;
  RouteOffset add_node(RouteOffset parent, std::string_view word) noexcept;
  RouteOffset child(RouteOffset parent, std::string_view text) noexcept;
  RouteOffset wildcard(RouteOffset parent, bool is_hash) noexcept;

  Board& board_;
  NewFile file_;
  Mapping mapping_;
  RoutesView routes_;
  std::uint64_t used_;
  std::uint32_t hash_nodes_ = 0;
};

}  // namespace warren::shm
