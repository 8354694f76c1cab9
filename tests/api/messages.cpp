#include "api/messages.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "support/eventually.hpp"

namespace warren::test {

Texts numbers(int first, int last, int step) {
  Texts texts;
  for (int number = first; number <= last; number += step) {
    texts.push_back(std::to_string(number));
  }
  return texts;
}

std::string noise(std::size_t size, std::size_t seed) {
  std::string text(size, '\0');
  char* const bytes = text.data();
  std::uint64_t word = seed;
  for (std::size_t at = 0; at < size; at += sizeof word) {
    word = (word * 6364136223846793005U) + 1442695040888963407U;
    std::memcpy(bytes + at, &word, std::min(sizeof word, size - at));
  }
  return text;
}

void publish_all(const Queue& queue, const Texts& texts) {
  for (const auto& text : texts) {
    queue.publish(text);
  }
}

std::size_t fill(const Queue& queue, std::string_view body) {
  for (std::size_t count = 0;; ++count) {
    try {
      queue.publish(body, {.timeout = std::chrono::seconds(0)});
    } catch (const Error& error) {
      if (error.code() != Errc::full) {
        throw;
      }
      return count;
    }
  }
}

std::size_t lend(Publisher& publisher, std::string_view body, const PublishOptions& options) {
  auto loan = publisher.loan(body.size());
  body.copy(reinterpret_cast<char*>(loan.bytes().data()), body.size());
  return std::move(loan).publish(body.size(), options);
}

Delivery next(Consumer& consumer) {
  auto delivery = consumer.receive(patience);
  if (!delivery) {
    throw std::runtime_error("no message came");
  }
  return delivery;
}

Texts take(Consumer& consumer, std::size_t count) {
  Texts texts;
  while (texts.size() < count) {
    auto delivery = next(consumer);
    texts.emplace_back(delivery.text());
    delivery.ack();
  }
  return texts;
}

Texts drain(Consumer& consumer) {
  Texts texts;
  while (auto delivery = consumer.try_receive()) {
    texts.emplace_back(delivery.text());
    delivery.ack();
  }
  return texts;
}

Texts drain(const Queue& queue) {
  auto consumer = queue.consumer();
  return drain(consumer);
}

Texts queue_names(const Client& mq) {
  Texts names;
  for (const auto& queue : mq.queues()) {
    names.push_back(queue.name);
  }
  return names;
}

bool readable(int fd, std::chrono::milliseconds timeout) {
  const int epoll = ::epoll_create1(EPOLL_CLOEXEC);
  epoll_event event{.events = EPOLLIN, .data = {}};
  if (::epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) != 0) {
    throw std::system_error(errno, std::generic_category(), "epoll_ctl");
  }
  const auto ready =
      TEMP_FAILURE_RETRY(::epoll_wait(epoll, &event, 1, static_cast<int>(timeout.count())));
  ::close(epoll);
  return ready == 1;
}

}  // namespace warren::test
