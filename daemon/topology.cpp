#include "daemon/topology.hpp"

#include <algorithm>

namespace warren::daemon {

using detail::Request;
using detail::Verb;

Topology::Topology(shm::Board& board) : board_(board), log_(board.directory()) {
  exchanges_[""] = {};
  const auto files = shm::Directory::numbers_in(board.directory().queues());
  for (const Request& entry : log_.read()) {
    if (entry.queue == shm::QueueId() || std::ranges::binary_search(files, raw(entry.queue))) {
      apply(entry);
    }
  }
}

void Topology::take_over(std::function<void(journal::Change)> journal) {
  // These were made by a daemon that died before it logged them.
  for (const std::uint64_t number : shm::Directory::numbers_in(board_.directory().queues())) {
    if (!queues_.contains(shm::QueueId(number))) {
      ::unlink(board_.directory().queue(shm::QueueId(number)).c_str());
    }
  }
  journal_ = std::move(journal);
  for (const auto& [id, queue] : queues_) {
    tell_journal(id, true);
  }
}

void Topology::compile() {
  if (!routes_) {
    board_.prepare_counter(0, true);
    log_.rewrite(as_changes());
    compile_routes();
  }
}

void Topology::tell_journal(shm::QueueId id, bool with_bindings) const {
  const Queue& queue = queues_.at(id);
  if (!journal_ || queue.options.durable != true) {
    return;
  }
  journal_({journal::Tag::declare, id, queue.name, queue.options});
  if (with_bindings) {
    for (const auto& [exchange, key] : queue.bindings) {
      tell_journal(journal::Tag::bind, id, exchange, key);
    }
  }
}

void Topology::tell_journal(journal::Tag tag, shm::QueueId id, const std::string& exchange,
                            const std::string& key) const {
  if (journal_ && !exchange.empty() && queues_.at(id).options.durable == true) {
    journal_({.tag = tag, .queue = id, .binding = {exchange, key, exchanges_.at(exchange).type}});
  }
}

void Topology::announce_removal(shm::QueueId id) const {
  if (journal_ && queues_.at(id).options.durable == true) {
    journal_({journal::Tag::remove, id});
  }
}

std::uint32_t Topology::free_counter() const noexcept {
  return freed_counters_.empty() ? counters_used_ : *freed_counters_.begin();
}

void Topology::change(const Request& request) {
  // Whatever can fail for want of memory comes before the change.
  compile();
  if (!routes_->has_room()) {
    compile_routes();
  }
  if (log_.size() > 2 * (bindings_ + exchanges_.size()) + 64) {
    log_.rewrite(as_changes());
  }
  log_.append(request);
  apply(request);
  routes_->announce();
}

void Topology::apply(const Request& request) {
  const std::string exchange = request.exchange.value_or("");
  switch (request.verb) {
    case Verb::declare_queue: {
      Queue& queue = queues_[request.queue];
      const bool turns_durable = request.options.durable == true && queue.options.durable != true;
      durable_queues_ += turns_durable ? 1 : 0;
      queue.name = request.name.value_or("");
      queue.options = request.options;
      queue.owner = request.client;
      queue_ids_[queue.name] = request.queue;
      tell_journal(request.queue, turns_durable);
      bind("", queue.name, request.queue);
      break;
    }
    case Verb::declare_exchange:
      exchanges_[exchange] = {request.type, request.counter, {}};
      for (; counters_used_ <= request.counter; ++counters_used_) {
        freed_counters_.insert(counters_used_);
      }
      freed_counters_.erase(request.counter);
      if (routes_) {
        routes_->declare(exchange, request.type, request.counter);
      }
      break;
    case Verb::delete_exchange: {
      if (routes_) {
        routes_->remove(exchange);
      }
      const Exchange& deleted = exchanges_.at(exchange);
      while (!deleted.bindings.empty()) {
        const auto [queue, key] = deleted.bindings.begin()->first;
        unbind(exchange, key, queue);
      }
      freed_counters_.insert(deleted.counter);
      exchanges_.erase(exchange);
      break;
    }
    case Verb::bind:
      bind(exchange, request.key, request.queue);
      break;
    default:
      unbind(exchange, request.key, request.queue);
  }
}

void Topology::bind(const std::string& exchange, const std::string& key, shm::QueueId queue) {
  if (queues_.at(queue).bindings.emplace(exchange, key).second) {
    tell_journal(journal::Tag::bind, queue, exchange, key);
    exchanges_.at(exchange).bindings[{queue, key}] =
        routes_ ? routes_->bind(exchange, key, queue) : 0;
    ++bindings_;
  }
}

void Topology::unbind(const std::string& exchange, const std::string& key, shm::QueueId queue) {
  if (queues_.at(queue).bindings.erase({exchange, key}) != 0) {
    tell_journal(journal::Tag::unbind, queue, exchange, key);
    const auto binding = exchanges_.at(exchange).bindings.extract({queue, key});
    if (routes_) {
      routes_->unbind(binding.mapped());
    }
    --bindings_;
  }
}

void Topology::forget_queue(shm::QueueId id) {
  Queue& queue = queues_.at(id);
  // The journal has heard of the removal, and needs nothing of these bindings.
  durable_queues_ -= std::exchange(queue.options.durable, false) == true ? 1 : 0;
  while (!queue.bindings.empty()) {
    const auto [exchange, key] = *queue.bindings.begin();
    unbind(exchange, key, id);
  }
  queue_ids_.erase(queue.name);
  queues_.erase(id);
  if (routes_) {
    routes_->announce();
  }
}

std::vector<Request> Topology::as_changes() const {
  std::vector<Request> changes;
  changes.reserve(bindings_ + exchanges_.size());
  for (const auto& [id, queue] : queues_) {
    changes.push_back({.verb = Verb::declare_queue,
                       .name = queue.name,
                       .queue = id,
                       .options = queue.options,
                       .client = queue.owner});
  }
  for (const auto& [name, exchange] : exchanges_) {
    if (name.empty()) {
      continue;
    }
    changes.push_back({.verb = Verb::declare_exchange,
                       .exchange = name,
                       .type = exchange.type,
                       .counter = exchange.counter});
    for (const auto& [binding, target] : exchange.bindings) {
      changes.push_back(
          {.verb = Verb::bind, .queue = binding.first, .exchange = name, .key = binding.second});
    }
  }
  return changes;
}

bool Topology::fill(shm::AutomatonWriter& routes, std::vector<shm::RouteOffset>& targets) const {
  targets.clear();
  for (const auto& [name, exchange] : exchanges_) {
    routes.declare(name, exchange.type, exchange.counter);
    for (const auto& [binding, old_target] : exchange.bindings) {
      if (!routes.is_half_empty()) {
        return false;
      }
      targets.push_back(routes.bind(name, binding.second, binding.first));
    }
    if (!routes.is_half_empty()) {
      return false;
    }
  }
  return true;
}

void Topology::compile_routes() {
  // A new file starts at most half full, so its cost is spread over as many changes again.
  std::unique_ptr<shm::AutomatonWriter> routes;
  std::vector<shm::RouteOffset> targets;
  std::uint64_t bytes = std::max(shm::AutomatonWriter::min_bytes, std::bit_ceil(64 * bindings_));
  do {
    routes.reset();
    routes = std::make_unique<shm::AutomatonWriter>(board_, std::exchange(bytes, 2 * bytes));
  } while (!fill(*routes, targets));
  routes->publish();
  routes_ = std::move(routes);

  auto next = targets.begin();
  for (auto& [name, exchange] : exchanges_) {
    for (auto& [binding, target] : exchange.bindings) {
      target = *next++;
    }
  }
}

}  // namespace warren::daemon
