#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>
#include <warren/warren.hpp>

#include "api/naive_topic.hpp"

namespace warren::test {

struct ModelMessage {
  std::string body;
  std::string key;
  unsigned attempt = 1;
  bool redelivered = false;
  bool held = false;
};

/// A queue as the documentation describes it, with no thought for speed.
struct ModelQueue {
  QueueOptions options;
  std::map<std::uint64_t, ModelMessage> messages;  ///< The unacked, by order of arrival.
  std::uint64_t published = 0;
  std::uint64_t acked = 0;
  std::uint64_t requeued = 0;
  std::uint64_t dropped = 0;

  std::uint64_t ready() const {
    return std::ranges::count_if(messages, [](const auto& entry) { return !entry.second.held; });
  }
  bool at_cap() const { return options.max_messages && ready() >= *options.max_messages; }
  bool refuses() const { return at_cap() && options.overflow != Overflow::drop_oldest; }

  /// Holds the oldest unclaimed message, and returns its number.
  std::optional<std::uint64_t> claim() {
    for (auto& [number, message] : messages) {
      if (!std::exchange(message.held, true)) {
        return number;
      }
    }
    return std::nullopt;
  }
  bool drop_oldest() {
    const auto oldest = claim();
    dropped += oldest ? messages.erase(*oldest) : 0;
    return oldest.has_value();
  }
  void push(const ModelMessage& message) {
    while (at_cap()) {
      drop_oldest();
    }
    messages[published++] = message;
  }
  void ack(std::uint64_t number) { acked += messages.erase(number); }
  void requeue(std::uint64_t number, unsigned attempts_spent) {
    auto& message = messages.at(number);
    message.held = false;
    message.redelivered = true;
    message.attempt += attempts_spent;
    ++requeued;
    while (at_cap() && !refuses() && ready() > options.max_messages) {
      drop_oldest();
    }
  }
};

/// A broker whose exchanges are named for their types: "", "direct", "fanout" and "topic".
struct ModelBroker {
  std::map<std::string, ModelQueue> queues;
  std::set<std::tuple<std::string, std::string, std::string>> bindings;  // exchange, queue, key

  Errc declare(const std::string& name, const QueueOptions& wanted) {
    auto& options = queues[name].options;
    const auto differ = [](const auto& a, const auto& b) { return a && b && a != b; };
    if (differ(options.overflow, wanted.overflow) ||
        differ(options.max_messages, wanted.max_messages)) {
      return Errc::conflict;
    }
    options.overflow = wanted.overflow ? wanted.overflow : options.overflow;
    options.max_messages = wanted.max_messages ? wanted.max_messages : options.max_messages;
    return Errc::ok;
  }

  void remove(const std::string& name) {
    queues.erase(name);
    std::erase_if(bindings, [&](const auto& binding) { return std::get<1>(binding) == name; });
  }

  std::set<std::string> route(const std::string& exchange, const std::string& key) const {
    std::set<std::string> names;
    if (exchange.empty() && queues.contains(key)) {
      names.insert(key);
    }
    for (const auto& [from, queue, pattern] : bindings) {
      const bool matches = from == "topic" ? topic_matches(pattern, key) : pattern == key;
      if (from == exchange && (matches || from == "fanout")) {
        names.insert(queue);
      }
    }
    return names;
  }

  /// The outcome, and the number of queues reached.
  std::pair<Errc, std::size_t> publish(const std::string& exchange, const ModelMessage& message,
                                       const PublishOptions& options) {
    const auto names = route(exchange, message.key);
    if (names.empty() && options.mandatory) {
      return {Errc::unroutable, 0};
    }
    if (!options.skip_full &&
        std::ranges::any_of(names, [&](const auto& name) { return queues.at(name).refuses(); })) {
      return {Errc::full, 0};
    }
    std::size_t reached = 0;
    for (const auto& name : names) {
      if (auto& queue = queues.at(name); queue.refuses()) {
        ++queue.dropped;
      } else {
        queue.push(message);
        ++reached;
      }
    }
    return {Errc::ok, reached};
  }
};

}  // namespace warren::test
