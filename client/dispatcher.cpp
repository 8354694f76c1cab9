#include "client/dispatcher.hpp"

#include "client/inbox.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

/// One thread's time in the loop.
class Dispatcher::Turn {
 public:
  enum class If : bool { free, busy_too };

  Turn(Dispatcher& dispatcher, If when)
      : dispatcher_(dispatcher), lock_(dispatcher.loop_mutex_, std::defer_lock) {
    if (when == If::busy_too) {
      lock_.lock();
    } else if (is_inside(dispatcher) || !lock_.try_lock()) {
      return;
    }
    dispatcher_.loop_thread_ = shm::this_thread();
  }
  Turn(Turn&&) = delete;
  ~Turn() {
    if (lock_) {
      dispatcher_.loop_thread_ = nullptr;
    }
  }

  explicit operator bool() const noexcept { return lock_.owns_lock(); }
  static bool is_inside(const Dispatcher& dispatcher) noexcept {
    return dispatcher.loop_thread_ == shm::this_thread();
  }
  static void refuse_nesting(const Dispatcher& dispatcher) {
    if (is_inside(dispatcher)) {
      fail(Errc::invalid_state, "a handler may not call run or poll; return to the loop instead");
    }
  }

 private:
  Dispatcher& dispatcher_;
  std::unique_lock<std::mutex> lock_;
};

std::shared_ptr<Dispatcher> Dispatcher::make(std::shared_ptr<Session> session) {
  auto dispatcher = make_fork_bound<Dispatcher>(std::move(session));
  dispatcher->inbox_ = std::make_shared<Inbox>(
      dispatcher->session_, dispatcher->set_.bell(), [weak = std::weak_ptr(dispatcher)] {
        if (const auto self = weak.lock()) {
          if (const Turn turn(*self, Turn::If::free); turn) {
            self->read_inbox(false);
          }
        }
      });
  return dispatcher;
}

Dispatcher::Dispatcher(std::shared_ptr<Session> session)
    : session_(std::move(session)), calls_(*session_), confirms_(*session_), set_(session_) {}

Dispatcher::~Dispatcher() {
  if (inbox_) {
    inbox_->close();
  }
  dismiss_all();
}

std::shared_ptr<Subscriber> Dispatcher::subscribe(const Attachment& queue,
                                                  const ConsumeOptions& options, Handler handler,
                                                  bool serves) {
  auto subscriber = make_fork_bound<Subscriber>(queue, options, std::move(handler), serves, inbox_);
  inbox_->post(subscriber);
  return subscriber;
}

void Dispatcher::call(Sender& to, Bytes request, Timeout timeout, ReplyHandler callback) {
  const shm::Time deadline = ReplyQueue::deadline_after(session_->resolve(timeout));
  std::unique_lock lock(call_mutex_);
  if (!replies_ || replies_->attachment().queue->deleted()) {
    ReplyQueue replies(session_);
    reply_subscriber_ =
        subscribe(replies.attachment(), {.ack = Ack::on_receive},
                  Handler([this](Delivery& reply) { calls_.complete(reply); }), false)
            .get();
    replies_ = std::move(replies);
  }
  // A copy, so that a call which waits for room holds up no other.
  ReplyQueue replies = *replies_;
  lock.unlock();

  const bool is_first = deadline < calls_.first_deadline();
  const std::uint64_t id = calls_.add(std::move(callback), deadline);
  try {
    if (const Refusal refusal = replies.send(to, request, id, deadline)) {
      refusal.raise();
    }
  } catch (...) {
    calls_.remove(id);
    throw;
  }
  if (is_first || deadline == calls_.first_deadline()) {
    inbox_->alert();  // The loop may be asleep until a later deadline.
  }
}

void Dispatcher::confirm(Timeout timeout, ConfirmHandler callback) {
  if (confirms_.add(std::move(callback), session_->resolve(timeout))) {
    inbox_->alert();
  }
}

void Dispatcher::read_inbox(bool running) {
  inbox_->read([&](const std::shared_ptr<Subscriber>& subscriber) {
    if (!subscriber->cancelled()) {
      waiting_.push_back(subscriber);
    } else if (std::erase(waiting_, subscriber) == 0 && subscriber->is_over() &&
               admitted_.contains(subscriber.get())) {
      subscriber->join_workers();
      if (const auto& failure = subscriber->failure(); failure && running) {
        lose(*subscriber, *failure);
      } else {
        dismiss(*subscriber);
      }
    }
  });
  while (running && !waiting_.empty()) {
    for (const auto& subscriber : std::exchange(waiting_, {})) {
      admit(subscriber);
    }
  }
  if (!waiting_.empty()) {
    inbox_->alert();
  }
}

void Dispatcher::admit(const std::shared_ptr<Subscriber>& subscriber) {
  Admitted& admitted = admitted_[subscriber.get()] = {subscriber, std::nullopt};
  if (auto source = subscriber->take_source()) {
    const WaitSet::Index index = set_.add(std::move(source));
    admitted.index = index;
    by_index_.resize(std::max<std::size_t>(by_index_.size(), index + 1));
    by_index_[index] = subscriber.get();
    ++waits_.at(shm::raw(subscriber->wait()));
  } else {
    subscriber->start_workers();
  }
}

void Dispatcher::dismiss(Subscriber& subscriber) {
  const auto entry = admitted_.extract(&subscriber);
  subscriber.join_workers();
  if (const auto index = entry.mapped().index) {
    set_.remove(*index);
    --waits_.at(shm::raw(subscriber.wait()));
  }
}

void Dispatcher::lose(Subscriber& subscriber, const Error& error) {
  const Error kept = error;  // NOLINT(performance-unnecessary-copy-initialization): it goes too
  const bool is_own = &subscriber == reply_subscriber_;
  dismiss(subscriber);
  // With no handler left and nobody to tell, `run` would wait for ever in silence.
  const bool none_left = waiting_.empty() && admitted_.size() == admitted_.count(reply_subscriber_);
  if (!is_own && none_left && !session_->has_error_handler()) {
    inbox_->alert();
    throw Error(kept.code(), kept.what());
  }
  session_->report(kept);
}

void Dispatcher::dismiss_all() {
  waiting_.clear();
  while (!admitted_.empty()) {
    dismiss(*admitted_.begin()->first);
  }
}

void Dispatcher::deliver(Delivery& delivery) {
  Subscriber& subscriber = *by_index_[set_.last()];
  if (delivery) [[likely]] {
    subscriber.handle(delivery);
    return;
  }
  try {
    shm::fail_deleted(set_.source(set_.last()).queue().name());
  } catch (const Error& error) {
    lose(subscriber, error);
  }
}

bool Dispatcher::expire_call() {
  // A reply that came in time counts, however late the loop gets to it.
  const auto replies = admitted_.find(reply_subscriber_);
  if (Delivery reply; replies != admitted_.end() && replies->second.index &&
                      set_.source(*replies->second.index).try_claim(reply)) {
    replies->first->handle(reply);
    return true;
  }
  return calls_.expire_one(shm::Clock::now());
}

bool Dispatcher::step() {
  for (Delivery delivery;;) {
    if (inbox_->has_news()) [[unlikely]] {
      read_inbox(true);
    }
    if (shm::has_passed(calls_.first_deadline()) && expire_call()) [[unlikely]] {
      return true;
    }
    if (confirms_.any() && confirms_.conclude_one()) [[unlikely]] {
      return true;
    }
    if (!set_.take(delivery)) {
      return false;
    }
    const bool is_message = static_cast<bool>(delivery);
    deliver(delivery);
    if (is_message) {
      return true;
    }
  }
}

bool Dispatcher::has_other_work() const noexcept {
  return session_->stopped() || inbox_->has_news() || confirms_.has_outcome();
}

Wait Dispatcher::wait() const noexcept {
  // The most eager of the subscribers decides.
  if (waits_[shm::raw(Wait::spin)] != 0) {
    return Wait::spin;
  }
  return waits_[shm::raw(Wait::adaptive)] != 0 ? Wait::adaptive : Wait::sleep;
}

[[gnu::flatten]] void Dispatcher::run() {
  Turn::refuse_nesting(*this);
  const Turn turn(*this, Turn::If::busy_too);
  while (!session_->stopped()) {
    if (!step()) {
      Delivery delivery;
      Deadline deadline(first_deadline());
      if (set_.wait(delivery, wait(), deadline, [this] { return has_other_work(); })) {
        deliver(delivery);
      }
    }
  }
  // A stop is for good, so the handlers go now and their queues go to other consumers.
  inbox_->close();
  dismiss_all();
}

[[gnu::flatten]] std::size_t Dispatcher::poll(std::size_t max) {
  Turn::refuse_nesting(*this);
  const Turn turn(*this, Turn::If::free);
  if (!turn) {
    return 0;
  }
  std::size_t handled = 0;
  while (handled < max && !session_->stopped() && step()) {
    ++handled;
  }
  update_descriptor();
  if (handled == 0) {
    set_.check_broker();
  }
  return handled;
}

void Dispatcher::update_descriptor() {
  if (set_.has_descriptor()) {
    set_.update_descriptor(first_deadline(), [this] { return has_other_work(); });
  }
}

int Dispatcher::fd() {
  if (fd_ < 0) {
    const Turn turn(*this, Turn::If::free);
    if (!turn) {
      fail(Errc::invalid_state, "the first call of fd must come before run, or between polls");
    }
    const int fd = set_.open_descriptor();
    read_inbox(true);
    update_descriptor();
    fd_ = fd;
  }
  return fd_;
}

}  // namespace warren::detail
