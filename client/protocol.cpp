#include "client/protocol.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "client/binding.hpp"
#include "client/queue_options.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

namespace {

using nlohmann::json;

// Each struct is an array of its fields, in the order given here.
template <class Is, class T>
concept Like = std::is_same_v<std::remove_const_t<Is>, T>;

auto fields(Like<QueueOptions> auto& o) {
  return std::tie(o.durable, o.exclusive, o.auto_delete, o.overflow, o.max_bytes, o.max_messages,
                  o.ttl, o.max_attempts, o.retry_delay, o.dead_letter, o.preallocate,
                  o.max_priority, o.single_active, o.expires, o.max_ready_bytes, o.label);
}
auto fields(Like<DeadLetter> auto& d) { return std::tie(d.name, d.is_exchange, d.key, d.may_drop); }
auto fields(Like<RemoveOptions> auto& o) { return std::tie(o.if_unused, o.if_empty); }
auto fields(Like<QueueStats> auto& s) {
  return std::tie(s.ready, s.held, s.consumers, s.bytes, s.published, s.acked, s.requeued,
                  s.dropped, s.expired, s.dead_lettered, s.dead);
}
auto fields(Like<QueueInfo> auto& q) { return std::tie(q.name, q.options, q.stats); }
auto fields(Like<Binding> auto& b) {
  return std::tie(b.exchange, b.destination, b.key, b.kind, b.arguments);
}
auto fields(Like<ExchangeOptions> auto& o) {
  return std::tie(o.durable, o.auto_delete, o.internal, o.alternate);
}
auto fields(Like<ExchangeInfo> auto& e) {
  return std::tie(e.name, e.type, e.bindings, e.unroutable, e.options);
}
auto fields(Like<BrokerStatus> auto& s) {
  return std::tie(s.version, s.pid, s.clients, s.queues, s.exchanges, s.bindings, s.memory_bytes,
                  s.memory_limit, s.data, s.listeners);
}
auto fields(Like<Request> auto& r) {
  return std::tie(r.verb, r.version, r.name, r.queue, r.options, r.exchange, r.type, r.key,
                  r.client, r.counter, r.conditions, r.exchange_options, r.was_bound,
                  r.destination);
}
auto fields(Like<Response> auto& r) {
  return std::tie(r.error, r.message, r.id, r.created, r.queues, r.exchanges, r.bindings, r.status);
}

template <class T>
concept Struct = requires(T& value) { fields(value); };
template <class T>
concept Optional = requires(T& value) { value.has_value(); };
template <class T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;

template <class T>
json pack(const T& value) {
  if constexpr (Optional<T>) {
    return value ? pack(*value) : json();
  } else if constexpr (std::is_same_v<T, Table>) {
    return json(encode_arguments(value));
  } else if constexpr (Struct<T> || List<T>) {
    json array = json::array();
    if constexpr (Struct<T>) {
      std::apply([&](const auto&... field) { (array.push_back(pack(field)), ...); }, fields(value));
    } else {
      for (const auto& item : value) {
        array.push_back(pack(item));
      }
    }
    return array;
  } else if constexpr (std::is_same_v<T, Timeout>) {
    return json(static_cast<std::uint64_t>(value.value_or({}).count()));
  } else {
    return json(value);
  }
}

template <class T>
void unpack(const json& from, T& value) {
  if constexpr (Optional<T>) {
    if (!from.is_null()) {
      unpack(from, value.emplace());
    }
  } else if constexpr (std::is_same_v<T, Table>) {
    value = decode_arguments(from.get_ref<const std::string&>());
  } else if constexpr (Struct<T>) {
    const auto& array = from.get_ref<const json::array_t&>();
    std::size_t index = 0;
    std::apply(
        [&](auto&... field) {
          ((index < array.size() ? unpack(array[index++], field) : void()), ...);
        },
        fields(value));
  } else if constexpr (List<T>) {
    for (const json& item : from.get_ref<const json::array_t&>()) {
      unpack(item, value.emplace_back());
    }
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
    from.get_to(value);
  } else if constexpr (std::is_same_v<T, Timeout>) {
    value = std::chrono::nanoseconds(from.get_ref<const json::number_unsigned_t&>());
  } else {
    value = static_cast<T>(from.get_ref<const json::number_unsigned_t&>());
  }
}

std::string frame(const json& message, std::string_view tail = {}) {
  std::string bytes(length_bytes, '\0');
  json::to_msgpack(message, bytes);
  bytes += tail;
  const std::uint32_t length = bytes.size() - length_bytes;
  std::memcpy(bytes.data(), &length, length_bytes);
  return bytes;
}

template <class Read>
auto decode(const Read& read) {
  try {
    return read();
  } catch (const json::exception& error) {
    fail(Errc::invalid_argument, "malformed control message: {:?}", error.what());
  }
}

}  // namespace

std::string encode(const Request& request) {
  json message = pack(request);
  message.insert(message.begin(), request.arguments.size());
  return frame(message, request.arguments);
}

std::string encode(const Response& response) { return frame(pack(response)); }

std::uint32_t decode_length(const char* frame) noexcept {
  std::uint32_t length = 0;
  std::memcpy(&length, frame, length_bytes);
  return length;
}

Request decode_request(std::string_view bytes) {
  return decode([&] {
    json message = json::from_msgpack(bytes.substr(0, max_packed_bytes), false);
    std::size_t tail = 0;
    unpack(message.at(0), tail);
    if (tail >= bytes.size()) {
      fail(Errc::invalid_argument, "malformed control message: its arguments are cut short");
    }
    message.erase(0);
    Request request{.arguments = std::string(bytes.substr(bytes.size() - tail))};
    unpack(message, request);
    return request;
  });
}

Response decode_response(std::string_view bytes) {
  return decode([&] {
    Response response;
    unpack(json::from_msgpack(bytes), response);
    return response;
  });
}

void fail_no_queue(std::string_view name) {
  fail(Errc::not_found, "queue {:?} does not exist; declare it first", name);
}

void fail_no_exchange(std::string_view name) {
  fail(Errc::not_found,
       "exchange {:?} does not exist; declare it as a direct, fanout, topic or headers exchange "
       "first",
       name);
}

void check_length(const char* kind, std::string_view name) {
  if (name.size() > shm::max_name_bytes) {
    fail(Errc::invalid_argument, "the {} {:?}... is {} bytes long; shorten it to at most {}", kind,
         name.substr(0, 32), name.size(), shm::max_name_bytes);
  }
}

void check_keys(std::string_view key, std::span<const std::string_view> more_keys) {
  check_length("routing key", key);
  for (const std::string_view more : more_keys) {
    check_length("routing key", more);
  }
}

void validate(const Request& request) {
  check_length(request.verb == Verb::enrol ? "client name" : "queue name",
               request.name.value_or(""));
  check_length("exchange name", request.exchange.value_or(""));
  check_length("exchange name", request.destination.value_or(""));
  check_length("alternate exchange's name", request.exchange_options.alternate.value_or(""));
  check_length("binding key", request.key);
  check_arguments(request.arguments);
  if (request.verb == Verb::declare_queue && request.name.value_or("").empty()) {
    fail(Errc::invalid_argument,
         "a queue's name may not be empty; name it, or use a private queue");
  }
  if (request.type > ExchangeType::headers) {
    fail(Errc::invalid_argument, "no such exchange type");
  }
  check_options(request.name.value_or(""), request.options);
}

}  // namespace warren::detail
