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
  struct Queue {
    std::string name;
    QueueOptions options;
    shm::ClientId owner{};  ///< If it is exclusive.
    /// Exchange and key.
    std::set<std::pair<std::string, std::string>> bindings;
  };
  struct Exchange {
    ExchangeType type = ExchangeType::direct;
    std::uint32_t counter = 0;
    /// From queue and key to the target in the routes.
    std::map<std::pair<shm::QueueId, std::string>, shm::RouteOffset> bindings;
  };

  /// Replays the log and writes nothing, so an onlooker may do it too. A queue whose file is gone
  /// was deleted.
  explicit Topology(shm::Board& board);

  /// For the daemon, before any change. `journal` is told of the durable queues and their bindings,
  /// and from then on of each change to them before it shows.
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

  /// Declares or reconfigures a queue, declares or deletes an exchange, binds or unbinds.
  void change(const detail::Request& request);
  /// Comes before the removal of the queue's file.
  void announce_removal(shm::QueueId id) const;
  /// Follows the removal of the queue's file, which is the record of this. It needs no memory.
  void forget_queue(shm::QueueId id);

 private:
  void apply(const detail::Request& request);
  void bind(const std::string& exchange, const std::string& key, shm::QueueId queue);
  void unbind(const std::string& exchange, const std::string& key, shm::QueueId queue);
  void tell_journal(shm::QueueId id, bool with_bindings) const;
  void tell_journal(journal::Tag tag, shm::QueueId id, const std::string& exchange,
                    const std::string& key) const;
  std::vector<detail::Request> as_changes() const;
  void compile_routes();
  bool fill(shm::AutomatonWriter& routes, std::vector<shm::RouteOffset>& targets) const;

  shm::Board& board_;
  TopologyLog log_;
  std::unique_ptr<shm::AutomatonWriter> routes_;
  std::map<shm::QueueId, Queue> queues_;
  std::map<std::string, shm::QueueId> queue_ids_;
  std::map<std::string, Exchange> exchanges_;
  std::function<void(journal::Change)> journal_;
  std::size_t bindings_ = 0;
  std::size_t durable_queues_ = 0;
  std::set<std::uint32_t> freed_counters_;
  std::uint32_t counters_used_ = 1;
};

}  // namespace warren::daemon
