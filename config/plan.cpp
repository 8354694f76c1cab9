#include "config/plan.hpp"

#include <fmt/format.h>

#include "client/queue_options.hpp"
#include "config/mistakes.hpp"
#include "text/display.hpp"

namespace warren::config {
namespace {

template <class Map>
const typename Map::mapped_type* find_in(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

std::string binding_text(const std::string& exchange, const Topology::Binding& binding) {
  return fmt::format("{} -> {}{}", label(exchange), label(binding.queue),
                     binding.key.empty() ? "" : " with key " + label(binding.key));
}

class Additions {
 public:
  Additions(const File& file, const Topology& broker) : mistakes_(file.path) {
    for (const auto& [name, queue] : file.topology.queues) {
      add_queue(name, queue, find_in(broker.queues, name));
    }
    for (const auto& [name, exchange] : file.topology.exchanges) {
      add_exchange(name, exchange, find_in(broker.exchanges, name));
    }
    mistakes_.raise(Errc::conflict);
  }

  std::vector<Change> take() && { return std::move(changes_); }

 private:
  void add_queue(const std::string& name, const Topology::Queue& wanted,
                 const Topology::Queue* existing) {
    if (existing != nullptr && existing->options.exclusive == true) {
      mistakes_.add(wanted.line,
                    fmt::format("queue {} is exclusive to a client; leave it out of the file",
                                in_quotes(name)));
      return;
    }
    const auto stated = option_texts(existing != nullptr ? existing->options : QueueOptions());
    std::vector<std::string> news;
    for (const auto& [option, value] : option_texts(wanted.options)) {
      if (const std::string* has = find_in(stated, option); has == nullptr) {
        news.push_back(fmt::format("{} = {}", option, value));
      } else if (*has != value) {
        mistakes_.add(wanted.line,
                      fmt::format("queue {} has {} = {} in the broker, and {} here; make the file "
                                  "agree, or delete the queue first",
                                  in_quotes(name), option, *has, value));
      }
    }
    if (existing == nullptr || !news.empty()) {
      changes_.push_back(
          {fmt::format("{} queue {}{}{}", existing == nullptr ? "create" : "update", label(name),
                       news.empty() ? "" : " with ", fmt::join(news, ", ")),
           [&](const Client& mq) { mq.queue(name, wanted.options); }});
    }
  }

  void add_exchange(const std::string& name, const Topology::Exchange& wanted,
                    const Topology::Exchange* existing) {
    if (existing == nullptr) {
      changes_.push_back({fmt::format("create {} exchange {}", to_string(wanted.type), label(name)),
                          [&](const Client& mq) { declare(mq, name, wanted.type); }});
    } else if (existing->type != wanted.type) {
      mistakes_.add(
          wanted.line,
          fmt::format("exchange {} has type {} in the broker, and {} here; make the file agree, or "
                      "delete the exchange first",
                      in_quotes(name), to_string(existing->type), to_string(wanted.type)));
    }
    for (const Topology::Binding& binding : wanted.bindings) {
      if (existing == nullptr || !existing->bindings.contains(binding)) {
        changes_.push_back({"bind " + binding_text(name, binding), [&](const Client& mq) {
                              mq.existing_queue(binding.queue).bind(mq.exchange(name), binding.key);
                            }});
      }
    }
  }

  Mistakes mistakes_;
  std::vector<Change> changes_;
};

/// Takes out of `broker` what is not listed, but is where a listed queue's dead letters go.
void spare_dead_letters(const Topology& listed, Topology& broker) {
  std::vector<std::pair<std::string, std::optional<DeadLetter>>> sources;
  for (const auto& [name, queue] : listed.queues) {
    const Topology::Queue* existing = find_in(broker.queues, name);
    const bool stated = queue.options.dead_letter || existing == nullptr;
    sources.emplace_back(name, (stated ? queue : *existing).options.dead_letter);
  }
  const auto spare_queue = [&](const std::string& name) {
    if (listed.queues.contains(name)) {
      return;
    }
    if (const auto spared = broker.queues.extract(name)) {
      sources.emplace_back(name, spared.mapped().options.dead_letter);
    }
  };
  while (!sources.empty()) {
    const auto [source, target] = std::move(sources.back());
    sources.pop_back();
    spare_queue(detail::own_dead_letters(source));
    if (target && !target->is_exchange) {
      spare_queue(target->name);
    } else if (target && !listed.exchanges.contains(target->name)) {
      if (const auto spared = broker.exchanges.extract(target->name)) {
        for (const Topology::Binding& binding : spared.mapped().bindings) {
          spare_queue(binding.queue);
        }
      }
    }
  }
}

}  // namespace

Exchange declare(const Client& mq, const std::string& name, ExchangeType type) {
  return type == ExchangeType::fanout  ? mq.fanout(name).exchange()
         : type == ExchangeType::topic ? mq.topic(name)
                                       : mq.direct(name);
}

std::vector<Change> plan_additions(const File& file, const Topology& broker) {
  return Additions(file, broker).take();
}

std::vector<Change> plan_removals(const File& file, Topology broker) {
  // An exchange's private subscribers lose their bindings with it, so they are counted first.
  std::map<std::string, std::size_t> binding_counts;
  for (const auto& [name, exchange] : broker.exchanges) {
    binding_counts[name] = exchange.bindings.size();
  }
  keep_listable(broker);
  spare_dead_letters(file.topology, broker);

  std::vector<Change> changes;
  for (const auto& entry : broker.exchanges) {
    const std::string& name = entry.first;
    const Topology::Exchange* listed = find_in(file.topology.exchanges, name);
    if (listed == nullptr) {
      changes.push_back({fmt::format("delete exchange {}, with {}", label(name),
                                     counted(binding_counts[name], "binding")),
                         [name](const Client& mq) { mq.exchange(name).remove(); }});
      continue;
    }
    for (const Topology::Binding& binding : entry.second.bindings) {
      if (file.topology.queues.contains(binding.queue) && !listed->bindings.contains(binding)) {
        changes.push_back(
            {"unbind " + binding_text(name, binding), [name, binding](const Client& mq) {
               mq.existing_queue(binding.queue).unbind(mq.exchange(name), binding.key);
             }});
      }
    }
  }
  for (const auto& entry : broker.queues) {
    const std::string& name = entry.first;
    if (const QueueStats& stats = entry.second.stats; !file.topology.queues.contains(name)) {
      changes.push_back({fmt::format("delete queue {}, with {} and {}", label(name),
                                     counted(stats.ready + stats.held, "message"),
                                     counted(stats.consumers, "consumer")),
                         [name](const Client& mq) { mq.remove_queue(name); }});
    }
  }
  return changes;
}

void carry_out(const std::vector<Change>& changes, const Client& mq,
               const std::function<void(const Change&)>& done) {
  for (std::size_t made = 0; made < changes.size(); ++made) {
    try {
      changes[made].make(mq);
    } catch (const Error& error) {
      throw Error(error.code(),
                  fmt::format("cannot {}: {}\n{} of {} changes were made; applying the file again "
                              "makes the rest",
                              changes[made].text, error.what(), made, changes.size()));
    }
    done(changes[made]);
  }
}

}  // namespace warren::config
