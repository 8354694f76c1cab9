#pragma once

// The fields of the API's structs, which have the same names in C++, C and Python.

#include <concepts>
#include <warren/broker.hpp>

namespace warren::bindings {

/// Calls `visit(name, of)` for each field of a `Struct`. `of(object)` is the member of that name,
/// in any type that has one.
template <class Struct, class Visit>
void for_each_field(const Visit& visit) {
#define FIELD(name) visit(#name, [](auto& object) -> auto& { return object.name; })
  if constexpr (std::same_as<Struct, ConnectOptions>) {
    FIELD(dir), FIELD(name), FIELD(timeout), FIELD(wait);
  } else if constexpr (std::same_as<Struct, QueueOptions>) {
    FIELD(durable), FIELD(exclusive), FIELD(auto_delete), FIELD(overflow), FIELD(max_bytes);
    FIELD(max_messages), FIELD(ttl), FIELD(max_attempts), FIELD(retry_delay), FIELD(dead_letter);
    FIELD(preallocate), FIELD(max_priority), FIELD(single_active), FIELD(expires);
    FIELD(max_ready_bytes), FIELD(label);
  } else if constexpr (std::same_as<Struct, ExchangeOptions>) {
    FIELD(durable), FIELD(auto_delete), FIELD(internal), FIELD(alternate);
  } else if constexpr (std::same_as<Struct, ConsumeOptions>) {
    FIELD(dispatch), FIELD(prefetch), FIELD(ack), FIELD(concurrency), FIELD(wait), FIELD(exclusive);
  } else if constexpr (std::same_as<Struct, PublishOptions>) {
    FIELD(correlation_id), FIELD(reply_to), FIELD(content_type), FIELD(headers), FIELD(ttl);
    FIELD(mandatory), FIELD(timeout), FIELD(skip_full), FIELD(priority), FIELD(more_keys);
    FIELD(skip_refused);
  } else if constexpr (std::same_as<Struct, RemoveOptions>) {
    FIELD(if_unused), FIELD(if_empty);
  } else if constexpr (std::same_as<Struct, BrokerOptions>) {
    FIELD(dir), FIELD(data), FIELD(group), FIELD(memory), FIELD(reset), FIELD(salvage);
  } else if constexpr (std::same_as<Struct, QueueStats>) {
    FIELD(ready), FIELD(held), FIELD(consumers), FIELD(bytes), FIELD(published), FIELD(acked);
    FIELD(requeued), FIELD(dropped), FIELD(expired), FIELD(dead_lettered), FIELD(dead);
  } else if constexpr (std::same_as<Struct, Message>) {
    FIELD(standing), FIELD(key), FIELD(exchange), FIELD(correlation_id), FIELD(reply_to);
    FIELD(content_type), FIELD(headers), FIELD(redelivered), FIELD(attempt), FIELD(priority);
    FIELD(more_keys);
  } else if constexpr (std::same_as<Struct, QueueInfo>) {
    FIELD(name), FIELD(options), FIELD(stats);
  } else if constexpr (std::same_as<Struct, ExchangeInfo>) {
    FIELD(name), FIELD(type), FIELD(bindings), FIELD(unroutable), FIELD(options);
  } else if constexpr (std::same_as<Struct, Binding>) {
    FIELD(exchange), FIELD(destination), FIELD(key), FIELD(kind), FIELD(arguments);
  } else {
    static_assert(std::same_as<Struct, BrokerStatus>);
    FIELD(dir), FIELD(version), FIELD(pid), FIELD(clients), FIELD(queues), FIELD(exchanges);
    FIELD(bindings), FIELD(memory_bytes), FIELD(memory_limit), FIELD(data), FIELD(listeners);
  }
#undef FIELD
}

}  // namespace warren::bindings
