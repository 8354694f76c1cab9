#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <warren/warren.hpp>

namespace warren::test {

/// Publishes bodies of `size` bytes until the queue has no room, and returns how many went.
std::size_t fill(const Queue& queue, std::size_t size);
/// Publishes `body` by way of a loan, and returns how many queues it reached.
std::size_t publish_loan(Publisher& publisher, std::string_view body);
/// Acks every message that is ready, and returns how many.
std::size_t drain(const Queue& queue);
/// Acks the next message and returns its body. Throws if none comes within `patience`.
std::string take(Consumer& consumer);
std::string take(const Queue& queue);

}  // namespace warren::test
