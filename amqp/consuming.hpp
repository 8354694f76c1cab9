#pragma once

#include <map>

#include "amqp/deliveries.hpp"

namespace warren::amqp {

/// A channel's consumers, and `basic.get`.
class Consuming {
 public:
  explicit Consuming(Conversation& channel);
  Consuming(Consuming&&) = delete;
  ~Consuming();

  Deliveries& deliveries() noexcept { return *deliveries_; }

  /// For a client that has gone: requeues its messages, and cancels its consumers.
  void abandon();

  void carry_out(const BasicQos& method);
  void carry_out(const BasicConsume& method);
  void carry_out(const BasicCancel& method);
  void carry_out(const BasicGet& method);

 private:
  class Subscriber;
  struct Request {
    std::string tag;
    bool no_ack, exclusive, no_wait;
    std::int64_t priority;
  };

  void consume_replies(const Request& request);
  void subscribe(const KnownQueue& from, const Request& request);
  void remove(const std::string& tag);
  void cancel_all();
  void get(const KnownQueue& from, bool no_ack);

  Conversation& channel_;
  std::map<std::string, std::shared_ptr<Subscriber>, std::less<>> subscribers_;
  std::optional<Deliveries> deliveries_;
  /// For consumers that start from now on.
  std::size_t prefetch_ = 0;
};

}  // namespace warren::amqp
