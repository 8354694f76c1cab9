#pragma once

#include <deque>

#include "amqp/assembly.hpp"
#include "amqp/confirms.hpp"

namespace warren::amqp {

/// A channel's publishes: at once, confirmed, or kept for a commit.
class Publishing {
 public:
  /// How a commit went.
  struct Committed {
    bool is_partial = false;
    bool needs_sync = false;
  };

  explicit Publishing(Conversation& channel) : channel_(channel) {}

  void publish(const Publication& message);

  void select_confirms();
  void flush_confirms();
  void select_transactions();
  /// Publishes what was kept, which may have to wait for room, and then calls `then`.
  void commit(std::function<void(Committed)> then);
  void roll_back() { uncommitted_.clear(); }

 private:
  /// A copy of a message.
  struct Kept {
    Kept(Peer& peer, const Publication& message, std::vector<std::string> routed_to);

    Buffer bytes;
    Publication publication;
    /// In a transaction, where it was routed when it was published.
    std::vector<std::string> queues;
    Charge charge;
  };

  PublishOptions& options_of(Properties& properties);
  bool try_publish(const Publication& message);
  Outcome offer(const Publication& message, const std::vector<std::string>* queues);
  Receipt hand_over(const Publication& message, const PublishOptions& options,
                    const std::vector<std::string>* queues);
  /// Whether other connections are owed a turn, which this then takes for given.
  bool ends_turn();
  void keep_for_commit(const Publication& message);
  void go_on_committing(const std::function<void(Committed)>& then);
  /// False if it has to wait for room.
  bool try_commit(const std::function<void(Committed)>& then);

  Conversation& channel_;
  std::optional<Confirms> confirms_;
  bool is_transactional_ = false;
  std::deque<Kept> uncommitted_;
  Committed committed_;
  /// Work since the last turn, in copies of messages, that the size of a read does not bound.
  std::size_t copies_ = 0;
  std::optional<Kept> blocked_;
};

}  // namespace warren::amqp
