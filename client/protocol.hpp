#pragma once

// The control protocol: on a Unix stream socket, a 32-bit length and then that many bytes of
// MessagePack, with one response for each request. A request may be repeated after a restart of the
// daemon, so each has the same effect twice as once. Unknown fields are skipped.
//
// A binding's arguments follow the MessagePack, which has only their length. The parser recurses,
// so what it reads must be short.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <warren/info.hpp>

#include "shm/limits.hpp"

namespace warren::detail {

inline constexpr std::size_t length_bytes = sizeof(std::uint32_t);
inline constexpr std::size_t max_packed_bytes = 4096;
inline constexpr std::size_t max_request_bytes = max_packed_bytes + shm::max_arguments_bytes;

enum class Verb : std::uint8_t {
  enrol,   ///< name, version: makes a client's card, for it to lock.
  attach,  ///< client, version: the card is locked, and this connection speaks for it.
  declare_queue,
  declare_private_queue,
  find_queue,
  delete_queue,  ///< queue, conditions: the response's id is how many messages were ready.
  declare_exchange,
  delete_exchange,  ///< exchange, conditions: the response's id is how many bindings kept it.
  bind,
  unbind,
  list_queues,
  list_exchanges,
  list_bindings,
  status,
};

struct Request {
  Verb verb = Verb::status;
  /// A client's or a queue's. With a `queue` it only serves error messages.
  std::optional<std::string> name{};
  shm::QueueId queue{};
  QueueOptions options{};
  std::optional<std::string> exchange{};
  ExchangeType type = ExchangeType::direct;
  std::string key{};
  shm::ClientId client{};
  std::uint32_t version = 0;
  /// In the topology log, the number of an exchange's counter.
  std::uint32_t counter = 0;
  RemoveOptions conditions{};
  ExchangeOptions exchange_options{};
  /// In the topology log, whether an exchange has had a binding.
  bool was_bound = false;
  /// The exchange that a binding leads to, if it has no `queue`.
  std::optional<std::string> destination{};
  /// From `encode_arguments`.
  std::string arguments{};
};

struct Response {
  Errc error = Errc::ok;
  std::string message{};
  std::uint64_t id = 0;
  bool created = false;
  std::vector<QueueInfo> queues{};
  std::vector<ExchangeInfo> exchanges{};
  std::vector<Binding> bindings{};
  std::optional<BrokerStatus> status{};
};

/// With the length in front.
std::string encode(const Request& request);
std::string encode(const Response& response);

std::uint32_t decode_length(const char* frame) noexcept;
/// These take what follows the length. Anything malformed is `Errc::invalid_argument`.
Request decode_request(std::string_view bytes);
Response decode_response(std::string_view bytes);

/// `Errc::invalid_argument` unless each name, key and option is within its limits.
void validate(const Request& request);
[[noreturn]] void fail_no_queue(std::string_view name);
[[noreturn]] void fail_no_exchange(std::string_view name);
/// `kind` is such as "routing key".
void check_length(const char* kind, std::string_view name);
void check_keys(std::string_view key, std::span<const std::string_view> more_keys);

}  // namespace warren::detail
