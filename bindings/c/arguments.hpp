#pragma once

// From C's values to the API's.

#include <algorithm>
#include <cstring>
#include <vector>
#include <warren/broker.hpp>

#include "errors.hpp"

namespace warren::c {

inline Bytes body_of(const void* data, std::size_t size) {
  return size != 0 ? Bytes(required(data, "the body"), size) : Bytes("", 0);
}

inline warren_view view_of(std::string_view text) noexcept {
  return {text.empty() ? "" : text.data(), text.size()};
}

inline Timeout timeout_of(warren_duration duration) noexcept {
  if (duration == WARREN_FOREVER) {
    return forever;
  }
  return duration == WARREN_DEFAULT ? Timeout() : std::chrono::nanoseconds(duration);
}

/// Fails unless `size` is one that a caller's struct could have.
void check_size(std::size_t size);
/// Fails if a newer program has set a member that this library does not know.
void check_unknown(const void* options, std::size_t known, std::size_t size);

/// The caller's struct as this release has it. Null is all unset.
template <class Struct>
Struct whole(const Struct* given) {
  Struct all{};
  if (given != nullptr) {
    check_size(given->size);
    check_unknown(given, sizeof all, given->size);
    std::memcpy(&all, given, std::min(given->size, sizeof all));
  }
  return all;
}

/// Fills as much of the caller's struct as it has, and zeroes what this release does not know.
template <class Struct>
void fill(Struct* place, Struct all) {
  all.size = required(place, "the struct to fill")->size;
  check_size(all.size);
  std::memset(place, 0, all.size);
  std::memcpy(place, &all, std::min(all.size, sizeof all));
}

ConnectOptions options_of(const warren_connect_options* given);
QueueOptions options_of(const warren_queue_options* given);
ExchangeOptions options_of(const warren_exchange_options* given);
ConsumeOptions options_of(const warren_consume_options* given);
RemoveOptions options_of(const warren_remove_options* given);
BrokerOptions options_of(const warren_broker_options* given);

/// A null key is right only for an exchange that reads none.
std::string_view key_for(const Exchange& exchange, const char* key);
ExchangeType exchange_type_of(std::int64_t type);
Table table_of(const warren_header* headers);
std::vector<std::string_view> keys_of(const char* const* keys);

/// `PublishOptions`, with the lists that they view.
class Properties {
 public:
  explicit Properties(const warren_publish_options* given);
  Properties(Properties&&) = delete;

  PublishOptions options;

 private:
  Table headers_;
  std::vector<std::string_view> keys_;
};

}  // namespace warren::c
