#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "amqp/codec/buffer.hpp"
#include "amqp/codec/table.hpp"

namespace warren::amqp {

/// The properties of a message, in their order on the wire. They are views.
struct Properties {
  using Text = std::optional<std::string_view>;
  static constexpr std::uint8_t persistent = 2;

  Text content_type{}, content_encoding{};
  std::optional<FieldTable> headers{};
  std::optional<std::uint8_t> delivery_mode{}, priority{};
  Text correlation_id{}, reply_to{}, expiration{}, message_id{};
  std::optional<std::uint64_t> timestamp{};
  Text type{}, user_id{}, app_id{}, cluster_id{};

  /// From a word of flags that says which are present, and then those.
  static Properties decode(std::string_view bytes);
  void encode(Buffer& out) const;

  bool operator==(const Properties&) const = default;
};

}  // namespace warren::amqp
