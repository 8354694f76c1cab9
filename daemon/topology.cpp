#include "daemon/topology.hpp"

#include <algorithm>

#include "client/binding.hpp"

namespace warren::daemon {

using detail::Request;
using detail::Verb;

Topology::Link Topology::Link::in(const Request& request) {
  return {request.destination ? shm::Destination(*request.destination) : request.queue, request.key,
          request.arguments};
}

Request Topology::Link::as_change(Verb verb, const std::string& exchange) const {
  Request change{.verb = verb, .exchange = exchange, .key = key, .arguments = arguments};
  if (const auto* queue = std::get_if<shm::QueueId>(&destination)) {
    change.queue = *queue;
  } else {
    change.destination = std::get<std::string>(destination);
  }
  return change;
}

shm::Pattern Topology::Link::pattern() const { return {key, detail::decode_arguments(arguments)}; }

Topology::Topology(shm::Board& board) : board_(board), log_(board.directory()) {
  exchanges_[""] = {};
  const auto files = shm::Directory::numbers_in(board.directory().queues());
  log_.read([&](const Request& entry) {
    if (entry.queue == shm::QueueId() || std::ranges::binary_search(files, raw(entry.queue))) {
      apply(entry);
    } else if (entry.verb == Verb::bind) {
      note_binding(entry.exchange.value_or(""));
    }
  });
}

void Topology::compile() {
  if (!routes_) {
    board_.prepare_counter(0, true);
    rewrite_log();
    compile_routes(0);
  }
}

std::uint32_t Topology::free_counter() const noexcept {
  return freed_counters_.empty() ? counters_used_ : *freed_counters_.begin();
}

void Topology::change(const Request& request) {
  // Whatever can fail for want of memory comes before the change.
  compile();
  if (!routes_->has_room(request.arguments.size())) {
    compile_routes(request.arguments.size());
  }
  if (log_.size() > 2 * (bindings_ + exchanges_.size()) + 64) {
    rewrite_log();
  }
  log_.append(request);
  apply(request);
  routes_->announce();
}

void Topology::apply(const Request& request) {
  const std::string exchange = request.exchange.value_or("");
  switch (request.verb) {
    case Verb::declare_queue:
      declare_queue(request);
      break;
    case Verb::declare_exchange:
      declare_exchange(request);
      break;
    case Verb::delete_exchange:
      delete_exchange(exchange);
      break;
    case Verb::bind:
      bind(exchange, Link::in(request));
      break;
    default:
      unbind(exchange, Link::in(request));
  }
}

void Topology::declare_queue(const Request& request) {
  Queue& queue = queues_[request.queue];
  const bool turns_durable = request.options.durable == true && queue.options.durable != true;
  durable_queues_ += turns_durable ? 1 : 0;
  queue.name = request.name.value_or("");
  queue.options = request.options;
  queue.owner = request.client;
  queue_ids_[queue.name] = request.queue;
  journal_queue(request.queue, turns_durable);
  bind("", {request.queue, queue.name});
}

void Topology::declare_exchange(const Request& request) {
  const std::string name = request.exchange.value_or("");
  Exchange& exchange = exchanges_[name];
  exchange.definition = {request.type, request.exchange_options};
  exchange.counter = request.counter;
  for (; counters_used_ <= request.counter; ++counters_used_) {
    freed_counters_.insert(counters_used_);
  }
  freed_counters_.erase(request.counter);
  if (request.was_bound) {
    note_binding(name);
  }
  if (const auto& alternate = exchange.definition.options.alternate) {
    alternates_.emplace(*alternate, name);
  }
  journal_declaration(name);
  if (routes_) {
    routes_->declare(name, exchange.definition, exchange.counter);
  }
}

void Topology::delete_exchange(const std::string& name) {
  if (routes_) {
    routes_->remove(name);
  }
  Exchange& exchange = exchanges_.at(name);
  while (!exchange.bindings.empty()) {
    unbind(name, exchange.bindings.begin()->first);
  }
  unbind_all(exchange.sources);
  if (exchange.journalled) {
    journal_({.tag = journal::Tag::remove_exchange, .name = name});
  }
  alternates_.erase({exchange.definition.options.alternate.value_or(""), name});
  freed_counters_.insert(exchange.counter);
  exchanges_.erase(name);
}

Topology::Sources& Topology::sources_of(const shm::Destination& destination) {
  const auto* queue = std::get_if<shm::QueueId>(&destination);
  return queue != nullptr ? queues_.at(*queue).sources
                          : exchanges_.at(std::get<std::string>(destination)).sources;
}

void Topology::note_binding(const std::string& exchange) {
  // In a replay, the binding's queue may have gone since.
  if (Exchange& source = exchanges_.at(exchange); source.definition.options.auto_delete == true) {
    source.was_bound = true;
    suspects_.insert(exchange);
  }
}

void Topology::bind(const std::string& exchange, const Link& link) {
  note_binding(exchange);
  auto& [name, source] = *exchanges_.find(exchange);
  Sources& sources = sources_of(link.destination);
  const auto [binding, is_new] = source.bindings.try_emplace(link);
  if (is_new) {
    sources.emplace(&binding->first, &name);
    ++bindings_;
    journal_binding(true, name, link);
    if (routes_) {
      binding->second = routes_->bind(name, link.pattern(), link.destination);
    }
  }
}

void Topology::unbind(const std::string& exchange, const Link& link) {
  Exchange& source = exchanges_.at(exchange);
  const auto binding = source.bindings.find(link);
  if (binding == source.bindings.end()) {
    return;
  }
  journal_binding(false, exchange, link);
  if (routes_) {
    routes_->unbind(binding->second);
  }
  sources_of(link.destination).erase(&binding->first);
  source.bindings.erase(binding);
  --bindings_;
  if (source.was_bound && source.bindings.empty()) {
    suspects_.insert(exchange);
  }
}

void Topology::unbind_all(Sources& sources) {
  while (!sources.empty()) {
    const auto [link, exchange] = *sources.begin();
    unbind(*exchange, *link);
  }
}

void Topology::forget_queue(shm::QueueId id) {
  Queue& queue = queues_.at(id);
  // The journal has heard of the removal, and needs nothing of these bindings.
  durable_queues_ -= std::exchange(queue.options.durable, false) == true ? 1 : 0;
  unbind_all(queue.sources);
  queue_ids_.erase(queue.name);
  queues_.erase(id);
  if (routes_) {
    routes_->announce();
  }
}

void Topology::remove_abandoned() {
  // Each deletion is logged, so the next daemon finishes a cascade and never repeats one.
  while (!suspects_.empty()) {
    const std::string name = *suspects_.begin();
    if (const auto found = exchanges_.find(name);
        found != exchanges_.end() && found->second.was_bound && found->second.bindings.empty()) {
      change({.verb = Verb::delete_exchange, .exchange = name});
    }
    suspects_.erase(name);
  }
}

void Topology::rewrite_log() {
  TopologyLog::Draft log;
  for (const auto& [id, queue] : queues_) {
    log.add({.verb = Verb::declare_queue,
             .name = queue.name,
             .queue = id,
             .options = queue.options,
             .client = queue.owner});
  }
  for (const auto& [name, exchange] : exchanges_) {
    if (!name.empty()) {
      log.add({.verb = Verb::declare_exchange,
               .exchange = name,
               .type = exchange.definition.type,
               .counter = exchange.counter,
               .exchange_options = exchange.definition.options,
               .was_bound = exchange.was_bound});
    }
  }
  // Without the default exchange, which is the first.
  for (const auto& [name, exchange] :
       std::ranges::subrange(std::next(exchanges_.begin()), exchanges_.end())) {
    for (const auto& [link, targets] : exchange.bindings) {
      log.add(link.as_change(Verb::bind, name));
    }
  }
  log_.rewrite(log);
}

bool Topology::fill(shm::AutomatonWriter& routes, std::vector<shm::Targets>& targets) const {
  targets.clear();
  for (const auto& [name, exchange] : exchanges_) {
    routes.declare(name, exchange.definition, exchange.counter);
    for (const auto& [link, old_targets] : exchange.bindings) {
      if (!routes.is_half_empty(link.arguments.size())) {
        return false;
      }
      targets.push_back(routes.bind(name, link.pattern(), link.destination));
    }
    if (!routes.is_half_empty(0)) {
      return false;
    }
  }
  return true;
}

void Topology::compile_routes(std::size_t argument_bytes) {
  // A new file starts at most half full, so its cost is spread over as many changes again.
  std::unique_ptr<shm::AutomatonWriter> routes;
  std::vector<shm::Targets> targets;
  std::uint64_t bytes = std::max(shm::AutomatonWriter::min_bytes, std::bit_ceil(64 * bindings_));
  do {
    routes.reset();
    routes = std::make_unique<shm::AutomatonWriter>(board_, std::exchange(bytes, 2 * bytes));
  } while (!fill(*routes, targets) || !routes->has_room(2 * argument_bytes));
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
