#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <thread>
#include <vector>
#include <warren/handler.hpp>

#include "client/receiver.hpp"

namespace warren::detail {

class Inbox;

/// One handler on one queue. The dispatcher's thread calls it, or with `concurrency`, its workers.
class Subscriber : public ForkBound, public std::enable_shared_from_this<Subscriber> {
 public:
  /// It is a consumer from here on.
  Subscriber(const Attachment& queue, const ConsumeOptions& options, Handler handler, bool serves,
             std::shared_ptr<Inbox> inbox);
  Subscriber(Subscriber&&) = delete;
  ~Subscriber();

  Wait wait() const noexcept { return wait_; }

  /// Calls the handler, and settles the message if the handler has not.
  void handle(Delivery& delivery) const {
    // The claim may have raced with `cancel`. What was acked on receipt cannot go back.
    if (cancelled_ && Source::claim_of(delivery).state.phase() == shm::Phase::held) [[unlikely]] {
      delivery.release();
      return;
    }
    try {
      handler_(delivery);
    } catch (...) {
      handle_failure(delivery);
    }
    if (delivery) {
      delivery.ack();
    }
  }

  /// From any thread.
  void cancel();
  bool cancelled() const noexcept { return cancelled_; }

  // For the dispatcher.
  /// Null if it has workers instead.
  Source::Pointer take_source() noexcept { return std::move(source_); }
  void start_workers();
  /// Whether it is cancelled and no worker is still at work.
  bool is_over();
  /// Cancels, and waits for the handlers that are under way.
  void join_workers();
  /// What ended a worker, if anything did; read after `join_workers`.
  const std::optional<Error>& failure() const noexcept { return failure_; }

 private:
  struct Worker {
    std::unique_ptr<Receiver> receiver;
    std::thread thread;
  };

  [[gnu::noinline]] void handle_failure(Delivery& delivery) const;
  void work(Worker& worker);
  void stop_workers();

  Handler handler_;
  std::atomic<bool> cancelled_ = false;
  std::shared_ptr<Session> session_;
  std::string queue_name_;
  std::shared_ptr<Inbox> inbox_;
  bool serves_;
  Wait wait_;
  Source::Pointer source_;
  /// Guards the workers' receivers and `failure_`.
  std::mutex mutex_;
  std::vector<Worker> workers_;
  std::optional<Error> failure_;
};

/// What the exception being handled says.
std::string current_reason();

}  // namespace warren::detail
