#pragma once

#include <cstddef>
#include <vector>
#include <warren/publisher.hpp>

#include "crash/ledger.hpp"

namespace warren::test {

/// Gives a message of the ledger one of the priorities, in turn.
inline PublishOptions ranked(Bytes body) {
  return {.priority = std::to_integer<unsigned>(*body.data()) % (top_priority + 1)};
}

/// Publishes messages that the ledger knows about. `queues` is where they are due.
class Sender {
 public:
  explicit Sender(Ledger& ledger) : ledger_(&ledger) {}

  /// Has `publish(Bytes)` send one message.
  template <class Publish>
  void send(QueueSet queues, std::size_t size, Publish publish) {
    const MessageId id = ledger_->publishing(queues);
    publish(compose(id, 1, size).front());
    ledger_->published(id);
  }

  /// False if there is no room.
  bool try_send(QueueSet queues, std::size_t size, Publisher& publisher);
  void send_batch(QueueSet queues, std::size_t size, std::size_t count, Publisher& publisher);
  void send_loan(QueueSet queues, std::size_t size, Publisher& publisher);

 private:
  const std::vector<Bytes>& compose(MessageId first, std::size_t count, std::size_t size);

  Ledger* ledger_;
  std::vector<std::byte> buffer_;
  std::vector<Bytes> bodies_;
};

}  // namespace warren::test
