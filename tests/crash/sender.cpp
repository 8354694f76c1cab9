#include "crash/sender.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace warren::test {

const std::vector<Bytes>& Sender::compose(MessageId first, std::size_t count, std::size_t size) {
  buffer_.resize(std::max(buffer_.size(), count * size));
  bodies_.clear();
  for (std::size_t index = 0; index < count; ++index) {
    const auto body = std::span(buffer_).subspan(index * size, size);
    write_body(first + index, body);
    bodies_.emplace_back(body);
  }
  return bodies_;
}

bool Sender::try_send(QueueSet queues, std::size_t size, Publisher& publisher) {
  const MessageId id = ledger_->publishing(queues);
  const Errc outcome = publisher.try_publish(compose(id, 1, size).front());
  if (outcome == Errc::full) {
    ledger_->refused(id);
    return false;
  }
  if (outcome != Errc::ok) {
    throw Error(outcome, "try_publish gave " + std::string(to_string(outcome)));
  }
  ledger_->published(id);
  return true;
}

void Sender::send_batch(QueueSet queues, std::size_t size, std::size_t count,
                        Publisher& publisher) {
  const MessageId first = ledger_->publishing(queues, count);
  publisher.publish_batch(compose(first, count, size));
  ledger_->published(first, count);
}

void Sender::send_loan(QueueSet queues, std::size_t size, Publisher& publisher) {
  Loan loan = publisher.loan(size);
  const MessageId id = ledger_->publishing(queues);
  write_body(id, loan.bytes().first(size));
  std::move(loan).publish(size);
  ledger_->published(id);
}

}  // namespace warren::test
