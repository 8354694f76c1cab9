#pragma once

#include <optional>
#include <set>
#include <unordered_set>
#include <warren/client.hpp>

#include "amqp/handshake.hpp"
#include "amqp/host.hpp"
#include "amqp/link.hpp"

namespace warren::amqp {

/// What the channels of one open connection share: above all, its client of the broker.
class Peer {
 public:
  Peer(Host& host, Link& link, Client client, Greeting greeting, std::size_t frame_max);
  Peer(Peer&&) = delete;

  Host& host() const noexcept { return host_; }
  Link& link() const noexcept { return link_; }
  const Client& client() const noexcept { return client_; }
  const Greeting& greeting() const noexcept { return greeting_; }
  std::size_t frame_max() const noexcept { return frame_max_; }
  std::string describe_queue(std::string_view name) const;
  std::string describe_exchange(std::string_view name) const;

  /// Refuses a missing exchange.
  ExchangeDefinition require_exchange(std::string_view name) const;
  /// Refuses an exchange that is missing or internal.
  void check_publishable(std::string_view exchange) const;
  /// The result lasts until the next call.
  Publisher& publisher(std::string_view exchange);

  /// Notes that the client has mapped the queue, or is about to. Refuses if it must not.
  void count_queue(std::string_view name);
  QueueLookup lookup(std::string name);
  /// Keeps an exclusive queue until the connection closes.
  void own(const Queue& queue);
  /// Deletes its exclusive queues.
  void disown();
  /// Lets every queue and exchange go.
  void release();

  /// Notes that this connection may just have made a dead letter in the queue.
  void expect_dead_letter(const Queue& queue);
  /// Whether the daemon has yet to move one of those, from any queue but `except`. One that is
  /// stuck soon stops counting.
  bool has_dead_letters_on_way(std::string_view except = {});

  /// Calls `done(failure)` once all that the broker has now is on disk.
  void sync(std::function<void(const std::optional<Error>&)> done);
  /// Counts a channel that waits for room, in or out, and tells the client if it wants to know.
  void count_blocked(int change);

  /// The queues that `basic.get` has used, so that it seldom needs the daemon.
  ByName<KnownQueue> polled;
  /// Whether it has ever settled a delivery, which may have overtaken a publish that waits.
  bool has_settled = false;
  /// The consumers of every channel.
  std::set<Member*> consumers;
  Quota content_bytes;
  Quota read_ahead_bytes;

 private:
  Host& host_;
  Link& link_;
  Client client_;
  Greeting greeting_;
  std::size_t frame_max_;
  ByName<Publisher> publishers_;
  ByName<Publisher>::value_type* last_publisher_ = nullptr;
  /// The hashes of the names of queues that it has lately used.
  std::unordered_set<std::size_t> counted_;
  ByName<Queue> owned_;
  std::size_t prune_owned_at_ = 0;
  std::vector<Queue> rejected_in_;
  std::chrono::steady_clock::time_point rejected_at_;
  std::optional<Watch> syncs_;
  std::size_t pending_syncs_ = 0;
  Timer announcement_;
  int blocked_ = 0;
  bool said_blocked_ = false;
};

}  // namespace warren::amqp
