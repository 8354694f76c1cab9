#pragma once

#include <deque>

#include "amqp/conversation.hpp"

namespace warren::amqp {

/// What became of a publish.
enum class Outcome : std::uint8_t {
  taken,
  unsynced,  ///< Taken, but to be confirmed only once it is on disk.
  refused,
  blocked,  ///< Nothing has happened yet.
};

/// Answers a channel's publishes in order, with one ack or nack for each run of like outcomes, and
/// one sync for all that an event has brought.
class Confirms {
 public:
  explicit Confirms(Conversation& channel) : channel_(channel) {}

  /// Numbers the next publish.
  void add(Outcome outcome);
  /// Sends what is known now, and asks for a sync of the rest.
  void flush();

 private:
  struct Run {
    std::uint64_t last;
    Outcome outcome;
  };

  void note_synced(std::uint64_t through, const std::optional<Error>& failure);
  void send_known();

  Conversation& channel_;
  std::deque<Run> runs_;
  std::uint64_t published_ = 0;
  std::uint64_t flushed_ = 0;
  std::uint64_t answered_ = 0;
  bool needs_sync_ = false;
};

}  // namespace warren::amqp
