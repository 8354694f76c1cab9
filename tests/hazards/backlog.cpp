#include "hazards/backlog.hpp"

#include <gtest/gtest.h>

#include <stdexcept>

#include "support/eventually.hpp"
#include "support/fails_with.hpp"

namespace warren::test {

std::size_t fill(const Queue& queue, std::size_t size) {
  const std::string body(size, 'x');
  Publisher publisher = queue.publisher();
  for (std::size_t count = 0;; ++count) {
    if (const Errc outcome = publisher.try_publish(body); outcome != Errc::ok) {
      EXPECT_EQ(outcome, Errc::full);
      return count;
    }
  }
}

std::size_t publish_loan(Publisher& publisher, std::string_view body) {
  Loan loan = publisher.loan(body.size());
  body.copy(reinterpret_cast<char*>(loan.bytes().data()), body.size());
  return std::move(loan).publish();
}

std::size_t drain(const Queue& queue) {
  Consumer consumer = queue.consumer();
  std::size_t count = 0;
  for (; Delivery delivery = consumer.try_receive(); ++count) {
    delivery.ack();
  }
  return count;
}

std::string take(Consumer& consumer) {
  Delivery delivery = consumer.receive(patience);
  if (!delivery) {
    throw std::runtime_error("no message came in time");
  }
  std::string body(delivery.text());
  delivery.ack();
  return body;
}

std::string take(const Queue& queue) {
  Consumer consumer = queue.consumer();
  return take(consumer);
}

}  // namespace warren::test
