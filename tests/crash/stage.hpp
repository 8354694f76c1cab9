#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <random>
#include <vector>
#include <warren/warren.hpp>

#include "crash/ledger.hpp"
#include "crash/sender.hpp"

namespace warren::test {

/// One process's handles to a few small queues on one fanout exchange, with every message entered
/// in a ledger. Where a call names no queue, it means the first.
class Stage {
 public:
  /// Small enough to go round many times in a millisecond.
  static constexpr std::size_t queue_bytes = std::size_t{256} << 10;
  static constexpr std::size_t small_body = 40;
  static constexpr std::size_t medium_body = 1000;
  /// Too large for a block.
  static constexpr std::size_t large_body = 20'000;
  /// Large enough for several queues to share a loan of it.
  static constexpr std::size_t shared_body = 33'000;

  struct Shape {
    std::size_t queues = 1;
    Dispatch dispatch = Dispatch::fair;
    /// Whether `churn` also shares loans.
    bool shares = false;
    /// Whether the journal follows the queues.
    bool durable = false;
    /// Whether the queues have priorities, which `publish` and `stream` then use.
    bool ranks = false;
    bool single_active = false;
    std::optional<std::size_t> max_ready_bytes{};
  };

  Stage(std::filesystem::path dir, Client client, Ledger& ledger, Actor actor, Shape shape);

  const std::filesystem::path& dir() const { return dir_; }
  const Client& mq() const { return mq_; }
  const std::vector<Queue>& queues() const { return queues_; }
  const Queue& queue() const { return queues_.front(); }
  const Fanout& fanout() const { return fanout_; }
  /// What the fanout exchange reaches.
  QueueSet all() const { return static_cast<QueueSet>((1U << queues_.size()) - 1); }
  Sender& sender() { return sender_; }
  Ledger::Account& account(std::size_t queue = 0) { return accounts_.at(queue); }
  /// Made at first use; it sleeps at once when it has to wait.
  Consumer& consumer(std::size_t queue = 0);
  /// Of the first queue, made at first use; it keeps a lane.
  Publisher& publisher();
  /// Of the fanout exchange, made at first use; it keeps the buffers of its loans.
  Publisher& sharer();
  /// Drops those consumers and publishers.
  void let_go();

  /// Publishes with `Queue::publish`, which borrows a lane.
  void publish(std::size_t size = small_body, std::size_t count = 1);
  /// Publishes with `publisher()`.
  void stream(std::size_t size = small_body, std::size_t count = 1);
  /// Publishes loans to all the queues with `sharer()`.
  void share(std::size_t count = 1);
  /// The next message, entered in the ledger. Throws if none comes within `patience`.
  Delivery receive(std::size_t queue = 0);
  /// Enters a delivery of the first queue in the ledger and acks it, unless it is empty.
  void settle(Delivery delivery);
  /// Receives and acks `count` messages.
  void take(std::size_t count = 1);
  /// The same without waiting, for a victim whose messages others may have taken.
  void take_if_ready(std::size_t count = 1);
  /// Acks what is ready in every queue now, and returns how many that is.
  std::size_t take_ready();
  /// Sends `laps` times what the queues hold through all of them, in bursts and sizes of all kinds,
  /// and leaves a backlog. Throws if the queues stop flowing.
  void churn(std::size_t laps, std::minstd_rand& dice);

 private:
  std::filesystem::path dir_;
  Client mq_;
  Fanout fanout_;
  Shape shape_;
  std::vector<Queue> queues_;
  std::vector<std::optional<Consumer>> consumers_;
  std::optional<Publisher> publisher_;
  std::optional<Publisher> sharer_;
  std::vector<Ledger::Account> accounts_;
  Sender sender_;
};

}  // namespace warren::test
