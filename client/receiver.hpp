#pragma once

#include <span>

#include "client/attachment.hpp"
#include "client/wait_set.hpp"

namespace warren::detail {

/// What is behind a `Consumer`. Its deliveries come in empty.
class Receiver : public ForkBound {
 public:
  Receiver(const std::shared_ptr<Session>& session, std::span<const Attachment> queues,
           const ConsumeOptions& options, shm::Role role = shm::Role::consumer,
           shm::Seniority seniority = {});

  /// The usual case of the next two, with no call.
  bool try_receive_plain(Delivery& delivery) {
    return !session_.stopped() && set_.take_plain(delivery);
  }
  [[gnu::noinline]] void try_receive(Delivery& delivery);
  [[gnu::noinline]] void receive(Delivery& delivery, Timeout timeout);
  std::size_t try_receive(std::span<Delivery> deliveries);

  template <class IsInterrupted>
  void receive_until(Delivery& delivery, Deadline deadline, const IsInterrupted& is_interrupted) {
    if (!is_interrupted()) [[likely]] {
      conclude(set_.take(delivery) ||
                   (!set_.empty() && set_.wait(delivery, wait_, deadline, is_interrupted)),
               delivery);
    }
  }

  void interrupt() const { set_.interrupt(); }
  int fd();

 private:
  void conclude(bool taken, const Delivery& delivery) {
    if (set_.has_descriptor() || (taken ? !delivery : set_.empty())) [[unlikely]] {
      conclude_slowly(taken, delivery);
    }
    if (!taken) {
      set_.check_broker();
    }
  }
  [[gnu::noinline]] void conclude_slowly(bool taken, const Delivery& delivery);
  void update_descriptor();

  WaitSet set_;
  Session& session_;
  Wait wait_;
  /// The queue that was deleted last.
  std::string deleted_;
};

}  // namespace warren::detail
