// What the topology tells the journal. An exchange is told of from the moment that it is durable or
// leads to something that was told of, until it is deleted. Nothing is untold, since a replay works
// out for itself which exchanges are still needed. So no change has to search the graph.

#include "daemon/topology.hpp"

namespace warren::daemon {

void Topology::take_over(std::function<void(journal::Change)> journal) {
  // These were made by a daemon that died before it logged them.
  for (const std::uint64_t number : shm::Directory::numbers_in(board_.directory().queues())) {
    if (!queues_.contains(shm::QueueId(number))) {
      ::unlink(board_.directory().queue(shm::QueueId(number)).c_str());
    }
  }
  journal_ = std::move(journal);
  for (const auto& [name, exchange] : exchanges_) {
    if (exchange.definition.options.durable == true) {
      journal_exchange(name);
    }
  }
  for (const auto& [id, queue] : queues_) {
    journal_queue(id, true);
  }
}

void Topology::announce_removal(shm::QueueId id) const {
  if (is_journalled(id)) {
    journal_({journal::Tag::remove, id});
  }
}

bool Topology::is_journalled(const shm::Destination& destination) const {
  if (const auto* queue = std::get_if<shm::QueueId>(&destination)) {
    return journal_ && queues_.at(*queue).options.durable == true;
  }
  const auto exchange = exchanges_.find(std::get<std::string>(destination));
  return exchange != exchanges_.end() && exchange->second.journalled;
}

void Topology::journal_queue(shm::QueueId id, bool with_bindings) {
  if (!is_journalled(id)) {
    return;
  }
  const Queue& queue = queues_.at(id);
  journal_({journal::Tag::declare, id, queue.name, queue.options});
  if (with_bindings) {
    for (const auto& [link, source] : queue.sources) {
      journal_binding(true, *source, *link);
    }
  }
}

void Topology::journal_declaration(const std::string& name) {
  const Exchange& exchange = exchanges_.at(name);
  const ExchangeOptions& options = exchange.definition.options;
  if (exchange.journalled) {
    post_exchange(name);
  } else if (journal_ && (options.durable == true ||
                          (options.alternate && is_journalled(*options.alternate)))) {
    journal_exchange(name);
  }
}

void Topology::journal_binding(bool binds, const std::string& source, const Link& link) {
  if (!source.empty() && is_journalled(link.destination)) {
    journal_exchange(source);
    post_binding(binds, source, link);
  }
}

void Topology::journal_exchange(const std::string& first) {
  std::vector<const std::string*> fresh;
  const auto admit = [&](const std::string& name) {
    if (!std::exchange(exchanges_.at(name).journalled, true)) {
      post_exchange(name);
      fresh.push_back(&name);
    }
  };
  for (admit(first); !fresh.empty();) {
    const std::string& name = *fresh.back();
    fresh.pop_back();
    for (const auto& [link, source] : exchanges_.at(name).sources) {
      admit(*source);
      post_binding(true, *source, *link);
    }
    for (auto user = alternates_.lower_bound({name, ""});
         user != alternates_.end() && user->first == name; ++user) {
      admit(user->second);
    }
  }
}

void Topology::post_exchange(const std::string& name) const {
  journal_({.tag = journal::Tag::declare_exchange,
            .name = name,
            .definition = exchanges_.at(name).definition});
}

void Topology::post_binding(bool binds, const std::string& source, const Link& link) const {
  using journal::Tag;
  journal::Change change{
      .binding = {source, link.key, exchanges_.at(source).definition.type, link.arguments}};
  if (const auto* queue = std::get_if<shm::QueueId>(&link.destination)) {
    change.tag = binds ? Tag::bind : Tag::unbind;
    change.queue = *queue;
  } else {
    change.tag = binds ? Tag::bind_exchange : Tag::unbind_exchange;
    change.name = std::get<std::string>(link.destination);
  }
  journal_(std::move(change));
}

}  // namespace warren::daemon
