#pragma once

// Between AMQP's properties and a native message's, without loss. `content_type`,
// `correlation_id`, `reply_to` and `priority` are native fields, and the headers are native
// headers. Each other property is a header such as `x-amqp-message-id`, and so is an empty one of
// the first three. A header `x-amqp-headers` says that there is a table of headers, and that
// whatever follows belongs to it; it is there only if that would otherwise be in doubt.

#include <cstdint>
#include <deque>
#include <vector>
#include <warren/delivery.hpp>
#include <warren/options.hpp>

#include "amqp/codec/properties.hpp"

namespace warren::amqp {

/// RabbitMQ's bound on every time to live: ten years.
inline constexpr std::int64_t max_ttl_ms = 315'360'000'000;

/// Each converter reuses its memory, so a result lasts until its next.
class ToNative {
 public:
  /// `expiration` also becomes the `ttl`, and the headers `CC` and `BCC` become `more_keys`. The
  /// second of those is left out. The result views what `properties` views.
  PublishOptions& operator()(const Properties& properties);

 private:
  void add(std::string_view name, Value value);
  void add_headers(FieldTable table);
  void add_keys(const Header& header);

  PublishOptions options_;
  std::deque<Value> values_;
  std::vector<std::string_view> keys_;
};

class FromNative {
 public:
  /// A `delivery_count` above 0 becomes the header `x-delivery-count`. The result views `message`.
  Properties operator()(const Delivery& message, std::int64_t delivery_count = 0);

 private:
  Buffer table_;
};

}  // namespace warren::amqp
