#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <warren/broker.hpp>

#include "slots.hpp"

namespace warren::c {

/// A client, or what leads from one to a consumer. They share the flag that tells a receive why it
/// found nothing, since a copy of the `Client` would keep its handlers alive.
template <class Native>
struct Stoppable {
  template <class Other>
  Stoppable<Other> made(Other other) const {
    return {std::move(other), stopped};
  }

  Native native;
  std::shared_ptr<std::atomic<bool>> stopped;
};

/// A message, or the copy of a reply.
struct Received {
  explicit Received(Delivery&& message) noexcept : delivery(std::move(message)) {}
  /// Receives straight into place.
  template <std::invocable Take>
  explicit Received(const Take& take) : delivery(take()) {}
  explicit Received(std::unique_ptr<std::string> body) noexcept : reply(std::move(body)) {}

  Delivery delivery;
  std::unique_ptr<std::string> reply;
};

#define WARREN_KIND(Handle, Number, ...)              \
  template <>                                         \
  struct Kind<Handle> {                               \
    using Object = __VA_ARGS__;                       \
    static constexpr std::uint64_t number = (Number); \
    static constexpr const char* name = #Handle;      \
  }
WARREN_KIND(warren_client, 1, Stoppable<Client>);
WARREN_KIND(warren_queue, 2, Stoppable<Queue>);
WARREN_KIND(warren_exchange, 3, Stoppable<Exchange>);
WARREN_KIND(warren_publisher, 5, Publisher);
WARREN_KIND(warren_loan, 6, Loan);
WARREN_KIND(warren_delivery, 7, Received);
WARREN_KIND(warren_subscription, 8, Subscription);
WARREN_KIND(warren_broker, 9, Broker);

struct Receiving : Stoppable<Consumer> {
  explicit Receiving(Stoppable<Consumer> consumer) : Stoppable(std::move(consumer)) {}

  Slots<warren_delivery>::Berth berth;
};
WARREN_KIND(warren_consumer, 4, Receiving);
#undef WARREN_KIND

inline Delivery& message_at(const warren_delivery* handle) {
  Received& received = at(handle);
  if (received.reply) [[unlikely]] {
    throw Error(Errc::invalid_state,
                "the reply of warren_call has only a body; read it and close it");
  }
  return received.delivery;
}

}  // namespace warren::c
