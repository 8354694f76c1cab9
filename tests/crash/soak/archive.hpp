#pragma once

#include <cstdint>
#include <warren/warren.hpp>

namespace warren::test::soak {

/// A durable queue whose backlog lasts through many kills, so that the journal must keep track.
class Archive {
 public:
  explicit Archive(const Client& mq);

  /// Publishes one more message, and acks the oldest once the backlog is long enough.
  void turn_over();
  /// Throws unless a broker that has only the journal to go by has exactly the backlog, in order.
  void check_restored(const Client& rebooted) const;

 private:
  Queue queue_;
  Consumer consumer_;
  std::uint64_t published_ = 0;
  std::uint64_t acked_ = 0;
};

}  // namespace warren::test::soak
