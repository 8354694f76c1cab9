#pragma once

#include <concurrentqueue.h>

#include <atomic>
#include <functional>
#include <memory>
#include <shared_mutex>

#include "client/session.hpp"

namespace warren::detail {

class Subscriber;

/// How other threads tell the dispatcher of subscribers that have begun or ended.
class Inbox {
 public:
  /// `hurry` has the dispatcher read its inbox now, if no thread is running it.
  Inbox(std::shared_ptr<Session> session, shm::BellId bell, std::function<void()> hurry)
      : session_(std::move(session)), bell_(bell), hurry_(std::move(hurry)) {}

  shm::BellId bell() const noexcept { return bell_; }
  bool has_news() const noexcept { return news_; }
  void hurry() const { hurry_(); }

  void post(std::shared_ptr<Subscriber> subscriber) {
    const std::shared_lock lock(closing_);
    if (!closed_) {
      letters_.enqueue(std::move(subscriber));
      alert();
    }
  }
  /// Ends the dispatcher's wait with no letter.
  void alert() {
    news_ = true;
    session_->board().ring(bell_, shm::Board::local_hint, true);
  }

  template <class Read>
  void read(const Read& read) {
    news_ = false;
    for (std::shared_ptr<Subscriber> letter; letters_.try_dequeue(letter); letter.reset()) {
      read(letter);
    }
  }
  /// Later letters are dropped. Subscribers keep the inbox alive, so it may not keep them.
  [[gnu::noinline]] void close() {
    {
      const std::lock_guard lock(closing_);
      closed_ = true;
    }
    read([](const auto&) {});
  }

 private:
  std::atomic<bool> news_ = false;
  std::shared_ptr<Session> session_;
  shm::BellId bell_;
  std::function<void()> hurry_;
  moodycamel::ConcurrentQueue<std::shared_ptr<Subscriber>> letters_;
  std::shared_mutex closing_;
  bool closed_ = false;
};

}  // namespace warren::detail
