#include "client/subscriber.hpp"

#include <warren/consumer.hpp>

#include "client/inbox.hpp"
#include "shm/fail.hpp"

namespace warren {

namespace detail {

std::string current_reason() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

Subscriber::Subscriber(const Attachment& queue, const ConsumeOptions& options, Handler handler,
                       bool serves, std::shared_ptr<Inbox> inbox)
    : handler_(std::move(handler)),
      session_(queue.session),
      queue_name_(queue.queue->name()),
      inbox_(std::move(inbox)),
      serves_(serves),
      wait_(options.wait.value_or(session_->wait())) {
  if (options.concurrency == 0 || options.concurrency > shm::max_consumers) {
    fail(Errc::invalid_argument, "queue {:?}: concurrency is {}; set it between 1 and {}",
         queue_name_, options.concurrency, shm::max_consumers);
  }
  if (options.concurrency == 1) {
    source_ = queue.open(options, shm::Role::consumer, Credit::make(options, inbox_->bell()));
    return;
  }
  // Each worker pulls for itself, so no message waits behind a busy one. They share the prefetch.
  const bool capped = options.prefetch != 0 && options.ack == Ack::manual;
  const std::size_t count = std::min(options.concurrency, capped ? options.prefetch : SIZE_MAX);
  workers_.resize(count);
  const shm::Seniority seniority = shm::draw_seniority(*queue.queue);
  for (std::size_t index = 0; index < count; ++index) {
    ConsumeOptions own = options;
    own.concurrency = 1;
    own.prefetch = options.prefetch / count + (index < options.prefetch % count ? 1 : 0);
    workers_[index].receiver =
        std::make_unique<Receiver>(session_, std::span(&queue, 1), own,
                                   index == 0 ? shm::Role::consumer : shm::Role::worker, seniority);
  }
}

Subscriber::~Subscriber() = default;

void Subscriber::handle_failure(Delivery& delivery) const {
  check_wait();
  const std::string reason = current_reason();
  const char* outcome = "";
  if (delivery && serves_ && Source::expects_reply(delivery)) {
    Source::fail_call(delivery, reason);
    outcome = "; its caller is told";
  } else if (delivery && Source::claim_of(delivery).state.phase() == shm::Phase::held) {
    const bool is_last = shm::is_out_of_attempts(Source::queue_of(delivery),
                                                 Source::claim_of(delivery).state.failed());
    Source::settle(delivery, Source::Outcome::retried, {}, reason);
    outcome = is_last ? "; that was the message's last attempt, and it becomes a dead letter"
                      : "; the message will be retried";
  }
  session_->report(Error(
      Errc::handler, text("the handler of queue {:?} threw {:?}{}", queue_name_, reason, outcome)));
}

void Subscriber::start_workers() {
  const std::lock_guard lock(mutex_);
  for (Worker& worker : workers_) {
    // A worker keeps the handler alive, even if the handler destroys the client.
    worker.thread = std::thread([self = shared_from_this(), &worker] { self->work(worker); });
  }
}

void Subscriber::work(Worker& worker) {
  const auto must_end = [this] { return cancelled_ || session_->stopped(); };
  try {
    for (Delivery delivery; !must_end();) {
      worker.receiver->receive_until(delivery, Deadline(shm::never), must_end);
      if (delivery) {
        handle(delivery);
      }
    }
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    if (!cancelled_ && !failure_) {
      failure_ = error;
    }
  }
  stop_workers();
  const std::lock_guard lock(mutex_);
  worker.receiver.reset();
  if (std::ranges::none_of(workers_,
                           [](const Worker& other) { return other.receiver != nullptr; })) {
    inbox_->post(shared_from_this());
  }
}

void Subscriber::stop_workers() {
  const std::lock_guard lock(mutex_);
  if (!cancelled_.exchange(true)) {
    for (const Worker& worker : workers_) {
      if (worker.receiver) {
        worker.receiver->interrupt();
      }
    }
  }
}

bool Subscriber::is_over() {
  const std::lock_guard lock(mutex_);
  return cancelled_ && std::ranges::none_of(workers_, [](const Worker& worker) {
           return worker.thread.joinable() && worker.receiver;
         });
}

void Subscriber::join_workers() {
  stop_workers();
  for (Worker& worker : workers_) {
    if (worker.thread.get_id() == std::this_thread::get_id()) {
      worker.thread.detach();
    } else if (worker.thread.joinable()) {
      worker.thread.join();
    }
  }
}

void Subscriber::cancel() {
  stop_workers();
  inbox_->post(shared_from_this());
  inbox_->hurry();
}

}  // namespace detail

void Subscription::cancel() const {
  if (const auto subscriber = subscriber_.lock()) {
    detail::usable(subscriber, "Subscription").cancel();
  }
}

}  // namespace warren
