#pragma once

#include <boost/container/vector.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>
#include <warren/info.hpp>

#include "shm/automaton_pattern.hpp"
#include "shm/board.hpp"

namespace warren::shm {

/// Matches messages against the routes, in the publisher. For one thread at a time. It advances a
/// set of states a word at a time and never backtracks.
class Automaton {
 public:
  struct Root : Declaration {
    RouteOffset node;
  };

  /// The way that a message took.
  struct Trace {
    struct Step {
      std::string_view exchange;
      Root root;
      bool took_alternate;
    };
    std::vector<Step> steps;
    std::vector<RouteOffset> nodes;  ///< Those that it matched, sorted.
  };

  /// A queue is deleted a moment before it is unbound. With `exists`, such a queue keeps no message
  /// from an alternate exchange.
  explicit Automaton(const Board& board, std::function<bool(QueueId)> exists = {}) noexcept
      : board_(board), exists_(std::move(exists)) {}

  /// Looks in the newest routes file, which is then the one that the other methods read.
  std::optional<Root> find(std::string_view exchange);
  ExchangeDefinition definition(const Root& root) const;

  /// Each queue once, through any bound and alternate exchanges. The result lasts until the next
  /// call.
  std::span<const QueueId> match(const Root& root, std::string_view key,
                                 std::span<const std::string_view> more_keys = {},
                                 std::span<const Header> headers = {});
  /// Whether the last match met a headers exchange. If not, no headers would have changed it.
  bool has_read_headers() const noexcept { return has_read_headers_; }

  Trace explain(const Root& root, std::string_view key, std::span<const std::string_view> more_keys,
                std::span<const Header> headers);
  /// Whether the message matched a binding of `root` with this pattern.
  bool has_matched(const Trace& trace, const Root& root, const Pattern& pattern) const;

 private:
  struct Subject {
    std::string_view key;
    std::span<const std::string_view> more_keys;
    std::span<const Header> headers;
  };

  std::optional<Root> root_at(RouteOffset node) const noexcept;
  void visit(const Root& root, const Subject& subject);
  [[gnu::noinline]] void visit_onward(const Root& first, const Subject& subject);
  [[gnu::noinline]] bool take_alternate(const Root& root);
  void match_key(const Root& root, std::string_view key);
  void match_topic(RouteOffset root, std::string_view key);
  [[gnu::noinline]] void match_headers(RouteOffset root, std::span<const Header> headers);
  void enter_hash(const Node& node);
  void collect(RouteOffset node);

  const Board& board_;
  std::function<bool(QueueId)> exists_;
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
  /// How many of those came before the present exchange.
  std::size_t earlier_queues_ = 0;
  /// Above 1, a queue may be there twice.
  std::size_t lists_ = 0;

  /// The roots of the further exchanges that the message reaches, with repeats.
  std::vector<RouteOffset> onward_;
  /// By an exchange's counter, the last journey through it.
  std::vector<std::uint64_t> visited_;
  std::uint64_t journey_ = 0;
  /// The first header of each name, sorted.
  std::vector<const Header*> headers_;
  bool has_read_headers_ = false;
  std::optional<Trace> trace_;
};

}  // namespace warren::shm
