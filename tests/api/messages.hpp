#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>
#include <warren/warren.hpp>

namespace warren::test {

using Texts = std::vector<std::string>;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

/// `first` to `last` inclusive, in decimal.
Texts numbers(int first, int last, int step = 1);
/// Text of `size` bytes in which every byte depends on its place and on `seed`.
std::string noise(std::size_t size, std::size_t seed = 0);

void publish_all(const Queue& queue, const Texts& texts);
/// Publishes `body` until `queue` is full, and returns how many went in.
std::size_t fill(const Queue& queue, std::string_view body);
/// Publishes `body` by way of a loan, and returns the number of queues reached.
std::size_t lend(Publisher& publisher, std::string_view body, const PublishOptions& options = {});

/// Waits for a message, and throws if none comes.
Delivery next(Consumer& consumer);
/// Waits for `count` messages and acks them.
Texts take(Consumer& consumer, std::size_t count);
/// Acks the messages that are ready now.
Texts drain(Consumer& consumer);
Texts drain(const Queue& queue);

Texts queue_names(const Client& mq);
/// Whether `fd` is readable, under epoll, within `timeout`.
bool readable(int fd, std::chrono::milliseconds timeout = {});

}  // namespace warren::test
