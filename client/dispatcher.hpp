#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "client/confirms.hpp"
#include "client/pending_calls.hpp"
#include "client/reply_queue.hpp"
#include "client/subscriber.hpp"

namespace warren::detail {

/// A client's handlers, asynchronous calls and confirms, and the loop that serves them. Safe to
/// share among threads; one at a time runs the loop.
class Dispatcher : public ForkBound {
 public:
  static std::shared_ptr<Dispatcher> make(std::shared_ptr<Session> session);
  explicit Dispatcher(std::shared_ptr<Session> session);
  Dispatcher(Dispatcher&&) = delete;
  ~Dispatcher();

  std::shared_ptr<Subscriber> subscribe(const Attachment& queue, const ConsumeOptions& options,
                                        Handler handler, bool serves);
  void call(Sender& to, Bytes request, Timeout timeout, ReplyHandler callback);
  void confirm(Timeout timeout, ConfirmHandler callback);

  void run();
  std::size_t poll(std::size_t max);
  int fd();

 private:
  class Turn;

  /// Calls one handler or callback if there is something for it.
  bool step();
  void deliver(Delivery& delivery);
  [[gnu::noinline]] bool expire_call();
  bool has_other_work() const noexcept;
  shm::Time first_deadline() const noexcept {
    return std::min(calls_.first_deadline(), confirms_.first_deadline());
  }
  [[gnu::noinline]] void read_inbox(bool running);
  void admit(const std::shared_ptr<Subscriber>& subscriber);
  void dismiss(Subscriber& subscriber);
  [[gnu::noinline]] void lose(Subscriber& subscriber, const Error& error);
  [[gnu::noinline]] void dismiss_all();
  Wait wait() const noexcept;
  [[gnu::noinline]] void update_descriptor();

  std::shared_ptr<Session> session_;
  std::shared_ptr<Inbox> inbox_;
  PendingCalls calls_;
  PendingConfirms confirms_;
  std::atomic<int> fd_ = -1;

  /// Held for a turn, and guards what follows.
  std::mutex loop_mutex_;
  std::atomic<const void*> loop_thread_ = nullptr;
  WaitSet set_;
  struct Admitted {
    std::shared_ptr<Subscriber> subscriber;
    /// Its place in the set, unless it has workers.
    std::optional<WaitSet::Index> index;
  };
  std::map<Subscriber*, Admitted> admitted_;
  std::vector<Subscriber*> by_index_;
  /// Those that came when nobody was running the loop.
  std::vector<std::shared_ptr<Subscriber>> waiting_;
  /// How many of the set's subscribers want each way of waiting.
  std::array<std::size_t, 3> waits_{};

  /// Guards the sending of asynchronous calls.
  std::mutex call_mutex_;
  std::optional<ReplyQueue> replies_;
  std::atomic<Subscriber*> reply_subscriber_ = nullptr;
};

}  // namespace warren::detail
