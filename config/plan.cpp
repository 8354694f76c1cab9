#include "config/plan.hpp"

#include <fmt/format.h>

#include "client/queue_options.hpp"
#include "config/export.hpp"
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
  return fmt::format("{} -> {}{}{}{}", label(exchange), binding.to_exchange ? "exchange " : "",
                     label(binding.destination),
                     binding.key.empty() ? "" : " with key " + label(binding.key),
                     binding.arguments.empty() ? "" : " with " + arguments_text(binding.arguments));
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
    for (const auto& [name, exchange] : file.topology.exchanges) {
      add_bindings(name, exchange, find_in(broker.exchanges, name), true);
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
    add_declaration("queue", "queue", name, wanted, existing,
                    [&](const Client& mq) { mq.queue(name, wanted.options); });
  }

  void add_exchange(const std::string& name, const Topology::Exchange& wanted,
                    const Topology::Exchange* existing) {
    if (existing != nullptr && existing->type != wanted.type) {
      mistakes_.add(
          wanted.line,
          fmt::format("exchange {} has type {} in the broker, and {} here; make the file agree, or "
                      "delete the exchange first",
                      in_quotes(name), to_string(existing->type), to_string(wanted.type)));
    }
    add_declaration("exchange", fmt::format("{} exchange", to_string(wanted.type)), name, wanted,
                    existing,
                    [&](const Client& mq) { mq.exchange(name, wanted.type, wanted.options); });
    add_bindings(name, wanted, existing, false);
  }

  /// Adds `declare` if it would create the queue or exchange, or set an option.
  template <class Object>
  void add_declaration(std::string_view kind, std::string_view title, const std::string& name,
                       const Object& wanted, const Object* existing,
                       std::function<void(const Client&)> declare) {
    const OptionTexts stated =
        existing != nullptr ? option_texts(existing->options) : OptionTexts();
    std::vector<std::string> news;
    for (const auto& [option, value] : option_texts(wanted.options)) {
      if (const std::string* has = find_in(stated, option); has == nullptr) {
        news.push_back(fmt::format("{} = {}", option, value));
      } else if (*has != value) {
        mistakes_.add(
            wanted.line,
            fmt::format("{0} {1} has {2} = {3} in the broker, and {4} here; make the file "
                        "agree, or delete the {0} first",
                        kind, in_quotes(name), option, *has, value));
      }
    }
    if (existing == nullptr || !news.empty()) {
      changes_.push_back(
          {fmt::format("{} {} {}{}{}", existing == nullptr ? "create" : "update", title,
                       label(name), news.empty() ? "" : " with ", fmt::join(news, ", ")),
           std::move(declare)});
    }
  }

  void add_bindings(const std::string& name, const Topology::Exchange& wanted,
                    const Topology::Exchange* existing, bool to_exchanges) {
    for (const Topology::Binding& binding : wanted.bindings) {
      if (binding.to_exchange == to_exchanges &&
          (existing == nullptr || !existing->bindings.contains(binding))) {
        changes_.push_back({"bind " + binding_text(name, binding),
                            [&](const Client& mq) { bind(mq, mq.exchange(name), binding); }});
      }
    }
  }

  Mistakes mistakes_;
  std::vector<Change> changes_;
};

/// Takes out of `broker` what is not listed, but is where dead letters and unroutable messages go.
class Sparing {
 public:
  Sparing(const Topology& listed, Topology& broker) : listed_(listed), broker_(broker) {
    for (const auto& [name, queue] : listed.queues) {
      const Topology::Queue* existing = find_in(broker.queues, name);
      const bool stated = queue.options.dead_letter || existing == nullptr;
      follow(name, (stated ? queue : *existing).options);
    }
    for (const auto& [name, exchange] : listed.exchanges) {
      const Topology::Exchange* existing = find_in(broker.exchanges, name);
      const bool stated = exchange.options.alternate || existing == nullptr;
      follow((stated ? exchange : *existing).options);
    }
    while (!pending_.empty()) {
      const auto [is_exchange, name] = std::move(pending_.back());
      pending_.pop_back();
      is_exchange ? spare_exchange(name) : spare_queue(name);
    }
  }

 private:
  void follow(const std::string& queue, const QueueOptions& options) {
    pending_.emplace_back(false, detail::own_dead_letters(queue));
    if (const auto& target = options.dead_letter) {
      const bool is_named = !target->name.empty();
      pending_.emplace_back(is_named && target->is_exchange,
                            is_named ? target->name : target->key.value_or(""));
    }
  }

  void follow(const ExchangeOptions& options) {
    if (options.alternate) {
      pending_.emplace_back(true, *options.alternate);
    }
  }

  void spare_queue(const std::string& name) {
    if (!listed_.queues.contains(name) && broker_.queues.contains(name)) {
      follow(name, broker_.queues.extract(name).mapped().options);
    }
  }

  void spare_exchange(const std::string& name) {
    if (!listed_.exchanges.contains(name) && broker_.exchanges.contains(name)) {
      const auto spared = broker_.exchanges.extract(name);
      follow(spared.mapped().options);
      for (const Topology::Binding& binding : spared.mapped().bindings) {
        pending_.emplace_back(binding.to_exchange, binding.destination);
      }
    }
  }

  const Topology& listed_;
  Topology& broker_;
  /// Whether each is an exchange, and its name.
  std::vector<std::pair<bool, std::string>> pending_;
};

/// Does `work` unless the exchange has gone, as an auto-delete one does with its last binding.
template <class Work>
auto on_exchange(const std::string& name, Work work) {
  return [name, work](const Client& mq) {
    if (mq.find_exchange(name)) {
      work(mq, mq.exchange(name));
    }
  };
}

}  // namespace

void bind(const Client& mq, const Exchange& source, const Topology::Binding& binding) {
  if (binding.to_exchange) {
    mq.exchange(binding.destination).bind(source, binding.key, binding.arguments);
  } else {
    mq.existing_queue(binding.destination).bind(source, binding.key, binding.arguments);
  }
}

void unbind(const Client& mq, const Exchange& source, const Topology::Binding& binding) {
  if (binding.to_exchange) {
    mq.exchange(binding.destination).unbind(source, binding.key, binding.arguments);
  } else {
    mq.existing_queue(binding.destination).unbind(source, binding.key, binding.arguments);
  }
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
  const Sparing sparing(file.topology, broker);

  std::vector<Change> changes;
  for (const auto& entry : broker.exchanges) {
    const std::string& name = entry.first;
    const Topology::Exchange* listed = find_in(file.topology.exchanges, name);
    if (listed == nullptr) {
      // AMQP clients take these for granted, and may not declare them.
      if (!name.starts_with("amq.")) {
        changes.push_back({fmt::format("delete exchange {}, with {}", label(name),
                                       counted(binding_counts[name], "binding")),
                           on_exchange(name, [](const Client&, const Exchange& exchange) {
                             exchange.remove();
                           })});
      }
      continue;
    }
    for (const Topology::Binding& binding : entry.second.bindings) {
      if (file.topology.has_destination(binding) && !listed->bindings.contains(binding)) {
        changes.push_back({"unbind " + binding_text(name, binding),
                           on_exchange(name, [binding](const Client& mq, const Exchange& source) {
                             if (!binding.to_exchange || mq.find_exchange(binding.destination)) {
                               unbind(mq, source, binding);
                             }
                           })});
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
