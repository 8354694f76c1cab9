#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/envelope.hpp"
#include "client/outlet.hpp"
#include "client/prune.hpp"
#include "client/session.hpp"
#include "shm/automaton.hpp"

namespace warren::detail {

/// Turns the keys of one exchange into routes, and keeps a bounded cache of them. For one thread at
/// a time.
class Router {
 public:
  Router(Session& session, std::string exchange, shm::Producer::Tenure tenure);
  Router(Router&&) = delete;

  const std::string& exchange() const noexcept { return exchange_; }
  /// Drops the cached routes, after the bindings have changed.
  void refresh();

  /// The result lasts until the next call of this or of `refresh`.
  const Route& route(std::string_view key) {
    const auto cached = cache_.find(key);
    return cached != cache_.end() ? cached->second : add(key);
  }

  /// Whether a route that it gave passes a headers exchange, and so holds only without headers.
  bool reads_headers() const noexcept { return reads_headers_; }
  /// These two are not cached, and each result lasts until the next call of any method.
  [[gnu::noinline]] const Route& route(std::string_view key, const PublishOptions& options);
  const Route& route_to(std::span<const std::string_view> queues, std::string_view key);

  void count_unroutable() const noexcept { session_.board().count_unroutable(root_.counter); }

 private:
  struct KeyHash {
    using is_avalanching = void;
    std::size_t operator()(std::string_view key) const noexcept { return shm::Word(key).hash; }
  };

  [[gnu::noinline]] const Route& add(std::string_view key);
  std::byte* allocate(std::size_t bytes);
  /// Null if the queue has been deleted.
  Outlet* outlet(shm::QueueId queue);
  [[gnu::noinline]] Outlet* open(shm::QueueId queue);

  boost::unordered_flat_map<std::string_view, Route, KeyHash> cache_;
  /// What the cache points to. When it is used up the cache starts again, in a larger one up to a
  /// bound.
  std::vector<std::byte> arena_;
  std::size_t arena_used_ = 0;

  Session& session_;
  std::string exchange_;
  shm::Producer::Tenure tenure_;
  shm::Automaton automaton_;
  shm::Automaton::Root root_{};
  bool reads_headers_ = false;
  std::optional<shm::Automaton> by_name_;
  Route uncached_{};
  std::vector<Outlet*> uncached_outlets_;
  EnvelopeWriter envelope_;
  boost::unordered_flat_map<shm::QueueId, std::unique_ptr<Outlet>> outlets_;
  Pruner prune_{shm::max_queues / 2};
};

/// Fails with `Errc::not_found` if there is no such exchange.
shm::Automaton::Root find_exchange(shm::Automaton& automaton, std::string_view name);

}  // namespace warren::detail
