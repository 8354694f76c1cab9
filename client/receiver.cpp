#include "client/receiver.hpp"

#include <warren/consumer.hpp>

#include "shm/fail.hpp"

namespace warren {

namespace detail {

Receiver::Receiver(const std::shared_ptr<Session>& session, std::span<const Attachment> queues,
                   const ConsumeOptions& options, shm::Role role, shm::Seniority seniority)
    : set_(session), session_(*session), wait_(options.wait.value_or(session->wait())) {
  if (options.concurrency > 1) {
    fail(Errc::invalid_argument,
         "concurrency is for handlers, and a Consumer is for one thread; make one for each thread");
  }
  if (queues.empty()) {
    fail(Errc::invalid_argument, "a consumer needs at least one queue");
  }
  const auto credit = Credit::make(options, set_.bell());
  for (const Attachment& queue : queues) {
    if (queue.session != session) {
      fail(Errc::invalid_argument, "queue {:?} is another client's handle; declare it on this one",
           queue.queue->name());
    }
    set_.add(queue.open(options, role, credit, seniority));
  }
}

[[gnu::flatten]] void Receiver::try_receive(Delivery& delivery) {
  if (!session_.stopped()) {
    conclude(set_.take(delivery), delivery);
  }
}

[[gnu::flatten]] void Receiver::receive(Delivery& delivery, Timeout timeout) {
  receive_until(delivery, Deadline(session_.resolve(timeout)),
                [this] { return session_.stopped(); });
}

[[gnu::flatten]] std::size_t Receiver::try_receive(std::span<Delivery> deliveries) {
  if (deliveries.empty() || session_.stopped()) {
    return 0;
  }
  Delivery first;
  const bool taken = set_.take(first);
  std::size_t count = first ? 1 : 0;
  if (first && !Source::claim_of(first).state.has(shm::State::redelivered)) {
    count += set_.source(set_.last()).claim_more(deliveries.subspan(1));
  }
  conclude(taken, first);
  if (first) {
    deliveries[0] = std::move(first);
  }
  return count;
}

void Receiver::conclude_slowly(bool taken, const Delivery& delivery) {
  const bool deleted = taken && !delivery;
  if (deleted) {
    // Each deleted queue is reported once, and the consumer goes on with any others.
    deleted_ = set_.source(set_.last()).queue().name();
    set_.remove(set_.last());
  }
  if (set_.has_descriptor()) {
    update_descriptor();
  }
  if (deleted || set_.empty()) {
    shm::fail_deleted(deleted_);
  }
}

void Receiver::update_descriptor() {
  set_.update_descriptor(shm::never, [this] { return session_.stopped() || set_.empty(); });
}

int Receiver::fd() {
  const int fd = set_.open_descriptor();
  update_descriptor();
  return fd;
}

}  // namespace detail

Consumer::Consumer() noexcept = default;

Consumer::Consumer(std::unique_ptr<detail::Receiver> receiver) noexcept
    : receiver_(std::move(receiver)) {}

Consumer::Consumer(Consumer&&) noexcept = default;

Consumer& Consumer::operator=(Consumer&& other) noexcept {
  Consumer taken(std::move(other));
  receiver_.swap(taken.receiver_);
  return *this;
}

Consumer::~Consumer() { detail::DeleteUnlessInherited()(receiver_.release()); }

detail::Receiver& Consumer::receiver() const { return detail::usable(receiver_, "Consumer"); }

[[gnu::flatten]] Delivery Consumer::receive(Timeout timeout) {
  Delivery delivery;
  if (detail::Receiver& from = receiver(); !from.try_receive_plain(delivery)) [[unlikely]] {
    from.receive(delivery, timeout);
  }
  return delivery;
}

[[gnu::flatten]] Delivery Consumer::try_receive() {
  Delivery delivery;
  if (detail::Receiver& from = receiver(); !from.try_receive_plain(delivery)) {
    from.try_receive(delivery);
  }
  return delivery;
}

std::size_t Consumer::try_receive(std::span<Delivery> deliveries) {
  return receiver().try_receive(deliveries);
}

int Consumer::fd() { return receiver().fd(); }

}  // namespace warren
