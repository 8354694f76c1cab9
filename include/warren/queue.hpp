#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <warren/consumer.hpp>
#include <warren/handler.hpp>
#include <warren/info.hpp>
#include <warren/publisher.hpp>

namespace warren {

class Exchange;
class Fanout;

namespace detail {
class QueueHandle;
}

/// A handle to a queue: cheap to copy, and safe to share among threads.
class Queue {
 public:
  explicit Queue(std::shared_ptr<detail::QueueHandle> handle, bool created = false) noexcept
      : handle_(std::move(handle)), created_(created) {}

  /// Returns 1, or 0 if `skip_full` made the queue miss the message.
  std::size_t publish(Bytes body) const;
  std::size_t publish(Bytes body, const PublishOptions& options) const;
  Publisher publisher() const;

  Consumer consumer(const ConsumeOptions& options = {}) const;
  /// The next message if one is ready. The caller does not count as a consumer.
  Delivery get(Ack ack = Ack::manual) const;

  /// Has `Client::run` or `poll` call `handler(Delivery&)` for each message. Returning acks the
  /// message, unless the handler settled it or moved it away; throwing retries it.
  template <class Handler>
  Subscription consume(const ConsumeOptions& options, Handler handler) const {
    return subscribe(options, detail::Handler(std::move(handler)), false);
  }
  template <class Handler>
  Subscription consume(Handler handler) const {
    return consume({}, std::move(handler));
  }

  /// Like `consume`, but what `responder` returns is the reply, and what it throws acks the
  /// request and reaches the caller as `Errc::remote`. It may instead return void and `reply`.
  template <class Responder>
  Subscription serve(const ConsumeOptions& options, Responder responder) const {
    return subscribe(options, detail::responding(std::move(responder)), true);
  }
  template <class Responder>
  Subscription serve(Responder responder) const {
    return serve({}, std::move(responder));
  }

  /// Publishes a request and waits for the reply. It needs no `run`.
  std::string call(Bytes request, Timeout timeout = {}) const;
  /// Has `Client::run` or `poll` call `callback(Errc, Delivery& reply)` once. The reply is empty
  /// for `Errc::timeout`, and holds the reason for `Errc::remote`.
  template <class Callback>
  void call_async(Bytes request, Timeout timeout, Callback callback) const {
    start_call(request, timeout, detail::ReplyHandler(std::move(callback)));
  }
  Caller caller() const;

  /// Binding twice, and unbinding what is not bound, change nothing. Bindings that differ in their
  /// arguments, other than in order, are different ones. Only a headers exchange reads those.
  Queue bind(const Exchange& exchange, std::string_view key, const Headers& arguments = {}) const;
  /// For a headers exchange: the empty key, with `headers` and `x-match` as the arguments.
  Queue bind(const Exchange& exchange, Match match, const Headers& headers) const;
  Queue bind(const Fanout& fanout) const;
  Queue unbind(const Exchange& exchange, std::string_view key, const Headers& arguments = {}) const;
  Queue unbind(const Exchange& exchange, Match match, const Headers& headers) const;
  Queue unbind(const Fanout& fanout) const;

  const std::string& name() const;
  /// Whether the declaration that gave this handle made the queue.
  bool created() const noexcept { return created_; }
  /// The options that some declaration has set. Like `stats`, it needs no daemon.
  QueueOptions options() const;
  /// Read from shared memory, so it needs no daemon.
  QueueStats stats() const;
  /// Copies of the oldest `max` messages, held ones included. It claims none.
  std::vector<Message> peek(std::size_t max) const;
  /// Moves up to `max` of the messages that are ready now to another queue, as they were first
  /// published, and returns how many. Each is acked only once it is there.
  std::size_t move_to(const Queue& queue, std::size_t max = SIZE_MAX) const;
  /// The same for dead letters, each to the queue that it came from.
  std::size_t move_back(std::size_t max = SIZE_MAX) const;
  /// Drops the unclaimed messages and returns how many.
  std::size_t purge() const;
  /// Deletes the queue with its messages and bindings, and returns how many were ready.
  std::size_t remove(const RemoveOptions& options = {}) const;

 private:
  friend class Client;

  detail::QueueHandle& handle() const;
  Subscription subscribe(const ConsumeOptions& options, detail::Handler handler, bool serves) const;
  void start_call(Bytes request, Timeout timeout, detail::ReplyHandler callback) const;

  std::shared_ptr<detail::QueueHandle> handle_;
  bool created_;
};

}  // namespace warren
