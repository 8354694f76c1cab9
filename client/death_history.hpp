#pragma once

// The headers of a dead letter, under RabbitMQ's names. `x-death` has a table for each queue and
// reason, the latest first.

#include <string>
#include <string_view>
#include <vector>

#include "client/envelope.hpp"
#include "shm/record.hpp"

namespace warren::detail {

inline constexpr std::string_view last_death_queue_header = "x-last-death-queue";

struct Death {
  std::string_view queue;
  shm::Cause cause;
  /// In the consumer's words.
  std::string_view reason;
  unsigned failures;
};

/// All the deaths of a message that has just died. It views the envelope and the death's text.
class DeathHistory {
 public:
  /// Whatever a publisher has put in `x-death` that is no such table is left out.
  DeathHistory(std::span<const std::byte> envelope, const Death& death);

  /// Whether the message has died in `queue`, and no consumer has rejected it since. Running out of
  /// attempts is a rejection if `failures_reject`.
  bool is_circling(std::string_view queue, bool failures_reject) const;

  /// The envelope of the dead letter. If the history is too long, its oldest entries are left out.
  Bytes write(EnvelopeWriter& writer, Readdressing address) const;

 private:
  struct Entry {
    std::string queue;
    std::string reason;
    std::int64_t count;
    Table details;
  };

  Entry latest() const;
  void add_earlier(const Value& entries);
  Value x_death() const;

  std::span<const std::byte> envelope_;
  Death death_;
  Headers headers_;
  std::vector<Entry> entries_;
};

/// The envelope of a message that leaves queue `from` to start afresh. It has no history, and the
/// exchange and key under which it last died.
Bytes revive(EnvelopeWriter& writer, std::span<const std::byte> envelope, std::string_view from);

}  // namespace warren::detail
