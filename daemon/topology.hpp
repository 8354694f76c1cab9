#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/journal/format.hpp"
#include "daemon/topology_log.hpp"
#include "shm/automaton_writer.hpp"

namespace warren::daemon {

/// The queues, exchanges and bindings. A change goes into the log first and then into the routes,
/// so it is whole or absent whenever the daemon dies. Callers check that it makes sense.
class Topology {
 public:
  /// A binding, less the exchange that it starts at.
  struct Link {
    shm::Destination destination;
    std::string key;
    std::string arguments{};

    static Link in(const detail::Request& request);
    detail::Request as_change(detail::Verb verb, const std::string& exchange) const;
    shm::Pattern pattern() const;
    auto operator<=>(const Link&) const = default;
  };
  /// The bindings that lead to something, each with the name of its exchange.
  using Sources = std::map<const Link*, const std::string*>;

  struct Queue {
    std::string name;
    QueueOptions options;
    shm::ClientId owner{};  ///< If it is exclusive.
    Sources sources;
  };
  struct Exchange {
    ExchangeDefinition definition;
    std::uint32_t counter = 0;
    std::map<Link, shm::Targets> bindings;
    Sources sources;
    /// Whether it has had a binding while it was auto-delete.
    bool was_bound = false;
    bool journalled = false;
  };

  /// Replays the log and writes nothing, so an onlooker may do it too. A queue whose file is gone
  /// was deleted.
  explicit Topology(shm::Board& board);
  Topology(Topology&&) = delete;

  /// For the daemon, before any change. `journal` is told of what is durable or leads there,
  /// and from then on of each change to that before it shows.
  void take_over(std::function<void(journal::Change)> journal);
  /// Writes the log and the routes afresh, unless that is done. Until it has succeeded, which takes
  /// room in the tmpfs, clients follow the last daemon's routes.
  void compile();

  const std::map<shm::QueueId, Queue>& queues() const noexcept { return queues_; }
  const std::map<std::string, shm::QueueId>& queue_ids() const noexcept { return queue_ids_; }
  /// The default exchange, which has a binding for each queue, is among them.
  const std::map<std::string, Exchange>& exchanges() const noexcept { return exchanges_; }
  /// Without those of the default exchange.
  std::size_t binding_count() const noexcept { return bindings_ - queues_.size(); }
  std::size_t durable_count() const noexcept { return durable_queues_; }
  std::uint32_t free_counter() const noexcept;

  /// Declares or reconfigures a queue or an exchange, deletes an exchange, binds or unbinds.
  void change(const detail::Request& request);
  /// Comes before the removal of the queue's file.
  void announce_removal(shm::QueueId id) const;
  /// Follows the removal of the queue's file, which is the record of this. It needs no memory.
  void forget_queue(shm::QueueId id);
  /// Deletes the auto-delete exchanges that have lost their last bindings, and those that then do.
  void remove_abandoned();

 private:
  void apply(const detail::Request& request);
  void declare_queue(const detail::Request& request);
  void declare_exchange(const detail::Request& request);
  void delete_exchange(const std::string& name);
  void bind(const std::string& exchange, const Link& link);
  void unbind(const std::string& exchange, const Link& link);
  void unbind_all(Sources& sources);
  void note_binding(const std::string& exchange);
  Sources& sources_of(const shm::Destination& destination);
  void rewrite_log();
  /// Leaves room for a change with so many bytes of arguments.
  void compile_routes(std::size_t argument_bytes);
  bool fill(shm::AutomatonWriter& routes, std::vector<shm::Targets>& targets) const;

  // These are in topology_journal.cpp.
  bool is_journalled(const shm::Destination& destination) const;
  void journal_queue(shm::QueueId id, bool with_bindings);
  void journal_declaration(const std::string& name);
  void journal_binding(bool binds, const std::string& source, const Link& link);
  /// With all that leads to it.
  void journal_exchange(const std::string& first);
  void post_exchange(const std::string& name) const;
  void post_binding(bool binds, const std::string& source, const Link& link) const;

  shm::Board& board_;
  TopologyLog log_;
  std::unique_ptr<shm::AutomatonWriter> routes_;
  std::map<shm::QueueId, Queue> queues_;
  std::map<std::string, shm::QueueId> queue_ids_;
  std::map<std::string, Exchange> exchanges_;
  /// The name of an alternate, and that of an exchange which has it.
  std::set<std::pair<std::string, std::string>> alternates_;
  /// The exchanges that `remove_abandoned` is to look at.
  std::set<std::string> suspects_;
  std::function<void(journal::Change)> journal_;
  std::size_t bindings_ = 0;
  std::size_t durable_queues_ = 0;
  std::set<std::uint32_t> freed_counters_;
  std::uint32_t counters_used_ = 1;
};

}  // namespace warren::daemon
