#pragma once

#include <boost/container/vector.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <warren/options.hpp>

#include "shm/automaton_layout.hpp"
#include "shm/board.hpp"

namespace warren::shm {

/// Matches keys against the routes, in the publisher. For one thread at a time. It advances a set
/// of states a word at a time and never backtracks.
class Automaton {
 public:
  struct Root {
    RouteOffset node;
    ExchangeType type;
    std::uint32_t counter;
  };

  /// A binding that a key matched.
  struct Match {
    QueueId queue;
    std::string key;  ///< Empty under a fanout exchange.
  };

  explicit Automaton(const Board& board) noexcept : board_(board) {}

  /// Looks in the newest routes file, which is then the one that `match` reads.
  std::optional<Root> find(std::string_view exchange);
  /// Each queue once. The result lasts until the next call.
  std::span<const QueueId> match(Root root, std::string_view key);
  std::vector<Match> explain(Root root, std::string_view key);

 private:
  void match_topic(RouteOffset root, std::string_view key);
  void enter_hash(const Node& node);
  void collect(RouteOffset node);

  const Board& board_;
  Mapping file_;
  std::optional<std::uint64_t> edition_;
  RoutesView routes_;

  /// A node that a word led to has one parent, so these need no check for repeats.
  boost::container::vector<RouteOffset> states_;
  boost::container::vector<RouteOffset> next_states_;
  /// A `#` node, once reached, stays in the set.
  std::vector<RouteOffset> hashes_;
  std::vector<std::uint8_t> in_hashes_;
  std::vector<QueueId> queues_;
  std::size_t lists_ = 0;
  /// Set while `explain` runs: each target that is collected, with its node.
  std::optional<std::vector<std::pair<RouteOffset, QueueId>>> trace_;
};

}  // namespace warren::shm
