#pragma once

#include "amqp/consuming.hpp"
#include "amqp/publishing.hpp"

namespace warren::amqp {

/// All that a channel has from `channel.open` until it closes. Destroying it cancels its
/// consumers, requeues their messages and rolls back its transaction.
class Session {
 public:
  Session(Conversation::Owner& owner, Peer& peer, std::uint16_t number)
      : channel_(owner, peer, number),
        assembly_(peer),
        publishing_(channel_),
        consuming_(channel_) {}

  Conversation& conversation() noexcept { return channel_; }
  bool is_transactional() noexcept { return consuming_.deliveries().is_transactional(); }
  /// Whether the next frame must be part of a message.
  bool is_in_message() const noexcept { return assembly_.is_begun(); }

  /// Any frame but those that open and close the channel.
  void handle(const Frame& frame, MethodId method);
  void abandon() { consuming_.abandon(); }
  /// Sends the confirms that would otherwise wait for the end of the event.
  void flush() { publishing_.flush_confirms(); }

 private:
  void handle_seldom(const Frame& frame, MethodId method);
  void recover(bool requeue);
  void check_transactional();
  void commit();

  Conversation channel_;
  Assembly assembly_;
  Publishing publishing_;
  Consuming consuming_;
};

/// Refuses a method that the protocol does not have, or that has no place here.
[[noreturn]] void refuse_method(MethodId method);

}  // namespace warren::amqp
