#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <warren/bytes.hpp>
#include <warren/delivery.hpp>
#include <warren/timeout.hpp>

namespace warren {

namespace detail {
class Receiver;
class Requester;
class Subscriber;
}  // namespace detail

/// Pulls messages from one or more queues. Move-only, and for one thread at a time.
class Consumer {
 public:
  Consumer() noexcept;
  explicit Consumer(std::unique_ptr<detail::Receiver> receiver) noexcept;
  Consumer(Consumer&&) noexcept;
  Consumer& operator=(Consumer&&) noexcept;
  ~Consumer();

  /// Empty on timeout, or once the client is stopped.
  Delivery receive(Timeout timeout = forever);
  /// Empty if no message is ready, or once the client is stopped.
  Delivery try_receive();
  /// Fills the front of `deliveries` and returns how many. A redelivered message comes alone.
  std::size_t try_receive(std::span<Delivery> deliveries);

  /// A level-triggered descriptor, readable when `try_receive` has something to do. The consumer
  /// owns it: poll it, and neither read nor close it.
  int fd();

 private:
  detail::Receiver& receiver() const;

  std::unique_ptr<detail::Receiver> receiver_;
};

/// The fast way to call. Move-only, and for one thread at a time.
class Caller {
 public:
  Caller() noexcept;
  explicit Caller(std::unique_ptr<detail::Requester> requester) noexcept;
  Caller(Caller&&) noexcept;
  Caller& operator=(Caller&&) noexcept;
  ~Caller();

  /// Waits for the reply, which needs no ack. With `Errc::remote`, `reply` holds the reason.
  Errc try_call(Bytes request, Delivery& reply, Timeout timeout = {}) noexcept;

 private:
  std::unique_ptr<detail::Requester> requester_;
};

/// Names a handler that the client owns; dropping this cancels nothing.
class Subscription {
 public:
  Subscription() noexcept = default;
  explicit Subscription(std::weak_ptr<detail::Subscriber> subscriber) noexcept
      : subscriber_(std::move(subscriber)) {}

  /// No further message is claimed; a call of the handler that is under way finishes. Safe from
  /// any thread, and from the handler.
  void cancel() const;

 private:
  std::weak_ptr<detail::Subscriber> subscriber_;
};

}  // namespace warren
