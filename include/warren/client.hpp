#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>
#include <warren/exchange.hpp>
#include <warren/info.hpp>
#include <warren/queue.hpp>

namespace warren {

namespace detail {
class ClientHandle;
}

/// A handle to one connection: cheap to copy, and safe to share among threads. The handlers go with
/// its last copy; the connection lasts as long as anything made from it.
class Client {
 public:
  explicit Client(std::shared_ptr<detail::ClientHandle> handle) noexcept
      : handle_(std::move(handle)) {}

  /// Declares a queue: creates it, or checks `options` against the one that exists.
  Queue queue(std::string_view name, const QueueOptions& options = {}) const;
  /// A new exclusive queue with a name of the broker's choosing.
  Queue private_queue(const QueueOptions& options = {}) const;
  /// Attaches to a queue and never creates it.
  Queue existing_queue(std::string_view name) const;
  /// Deletes a queue without attaching to it, and so a damaged one too.
  void remove_queue(std::string_view name) const;

  /// These declare an exchange: they create it, or check the type and options against it.
  Exchange direct(std::string_view name, const ExchangeOptions& options = {}) const;
  Exchange topic(std::string_view name, const ExchangeOptions& options = {}) const;
  Fanout fanout(std::string_view name, const ExchangeOptions& options = {}) const;
  Exchange headers(std::string_view name, const ExchangeOptions& options = {}) const;
  Exchange exchange(std::string_view name, ExchangeType type,
                    const ExchangeOptions& options = {}) const;
  /// Attaches to an exchange and never creates it. "" routes by queue name.
  Exchange exchange(std::string_view name) const;
  /// Empty if there is no such exchange. One look-up in shared memory, so it needs no daemon.
  std::optional<ExchangeDefinition> find_exchange(std::string_view name) const;

  /// One wait for many queues, which take turns.
  Consumer consumer(const std::vector<Queue>& queues, const ConsumeOptions& options = {}) const;

  /// Returns once every earlier publish to a durable queue is on disk, with every earlier ack and
  /// declaration. After `Errc::timeout` or `Errc::no_broker` the outcome is unknown.
  void confirm(Timeout timeout = {}) const;
  /// Has `run` or `poll` call `callback(const std::optional<Error>& failure)` once, with what
  /// `confirm` would have thrown. Outcomes other than timeouts come in the order of the calls.
  template <class Callback>
  void confirm_async(Timeout timeout, Callback callback) const {
    start_confirm(timeout, detail::ConfirmHandler(std::move(callback)));
  }

  /// Calls handlers until `stop`.
  void run() const;
  /// Calls handlers for at most `max` messages that are ready now, and returns how many.
  std::size_t poll(std::size_t max = 64) const;
  /// A level-triggered descriptor, readable when `poll` has something to do.
  int fd() const;
  /// Ends `run` and every `receive`, now and later; publishing, acks and calls still work.
  /// Safe in a signal handler.
  void stop() const noexcept;
  bool stopped() const noexcept;

  /// Listings, sorted by name; with a name, only that one, which must exist.
  std::vector<QueueInfo> queues(std::optional<std::string_view> name = {}) const;
  std::vector<ExchangeInfo> exchanges(std::optional<std::string_view> name = {}) const;
  /// The bindings of every exchange but "", sorted by exchange, kind, destination and key.
  std::vector<Binding> bindings() const;
  BrokerStatus status() const;

 private:
  detail::ClientHandle& handle() const;
  void start_confirm(Timeout timeout, detail::ConfirmHandler callback) const;

  std::shared_ptr<detail::ClientHandle> handle_;
};

/// Waits up to `options.timeout` for a daemon to serve the directory.
Client connect(ConnectOptions options = {});

/// This library's release, such as "0.1.0".
std::string_view version() noexcept;

}  // namespace warren
