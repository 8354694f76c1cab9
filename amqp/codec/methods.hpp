#pragma once

// The methods of AMQP 0-9-1 with RabbitMQ's extensions. Each lists its fields in their order on
// the wire, from which fields.hpp derives its encoding. A `string_view` is a short string.

#include <cstdint>
#include <string_view>

#include "amqp/codec/protocol_error.hpp"
#include "amqp/codec/table.hpp"

namespace warren::amqp {

/// The class in the upper half, and the method in the lower.
using MethodId = std::uint32_t;
inline constexpr MethodId no_method = 0;

constexpr MethodId method_id(std::uint16_t class_id, std::uint16_t method) noexcept {
  return MethodId{class_id} << 16 | method;
}

constexpr std::uint16_t class_of(MethodId id) noexcept { return id >> 16; }

inline constexpr std::uint16_t connection_class = 10;
inline constexpr std::uint16_t basic_class = 60;

struct LongString {
  std::string_view bytes;
};

/// A method without fields.
template <std::uint16_t Class, std::uint16_t Method>
struct Bare {
  static constexpr MethodId id = method_id(Class, Method);
};

template <std::uint16_t Class, std::uint16_t Method>
struct Close {
  static constexpr MethodId id = method_id(Class, Method);
  Reply code;
  std::string_view text;
  MethodId cause;
};

template <std::uint16_t Method>
struct Tuning {
  static constexpr MethodId id = method_id(10, Method);
  std::uint16_t channel_max;
  std::uint32_t frame_max;
  std::uint16_t heartbeat;
};

template <std::uint16_t Method>
struct Flow {
  static constexpr MethodId id = method_id(20, Method);
  bool active;
};

template <std::uint16_t Class, std::uint16_t Method>
struct Rebinding {
  static constexpr MethodId id = method_id(Class, Method);
  std::uint16_t reserved;
  std::string_view destination, source, key;
  bool no_wait;
  FieldTable arguments;
};

template <std::uint16_t Method>
struct MessageCount {
  static constexpr MethodId id = method_id(50, Method);
  std::uint32_t messages;
};

template <std::uint16_t Method>
struct ConsumerTag {
  static constexpr MethodId id = method_id(60, Method);
  std::string_view consumer;
};

template <std::uint16_t Method>
struct Recovery {
  static constexpr MethodId id = method_id(60, Method);
  bool requeue;
};

struct ConnectionStart {
  static constexpr MethodId id = method_id(10, 10);
  std::uint8_t major, minor;
  FieldTable properties;
  LongString mechanisms, locales;
};
struct ConnectionStartOk {
  static constexpr MethodId id = method_id(10, 11);
  FieldTable properties;
  std::string_view mechanism;
  LongString response;
  std::string_view locale;
};
using ConnectionTune = Tuning<30>;
using ConnectionTuneOk = Tuning<31>;
struct ConnectionOpen {
  static constexpr MethodId id = method_id(10, 40);
  std::string_view virtual_host, reserved;
  bool reserved_bit;
};
struct ConnectionOpenOk {
  static constexpr MethodId id = method_id(10, 41);
  std::string_view reserved;
};
using ConnectionClose = Close<10, 50>;
using ConnectionCloseOk = Bare<10, 51>;
struct ConnectionBlocked {
  static constexpr MethodId id = method_id(10, 60);
  std::string_view reason;
};
using ConnectionUnblocked = Bare<10, 61>;
struct ConnectionUpdateSecret {
  static constexpr MethodId id = method_id(10, 70);
  LongString secret;
  std::string_view reason;
};
using ConnectionUpdateSecretOk = Bare<10, 71>;

struct ChannelOpen {
  static constexpr MethodId id = method_id(20, 10);
  std::string_view reserved;
};
struct ChannelOpenOk {
  static constexpr MethodId id = method_id(20, 11);
  LongString reserved;
};
using ChannelFlow = Flow<20>;
using ChannelFlowOk = Flow<21>;
using ChannelClose = Close<20, 40>;
using ChannelCloseOk = Bare<20, 41>;

/// From 0-8. Old clients still send it, and ignore the ticket.
struct AccessRequest {
  static constexpr MethodId id = method_id(30, 10);
  std::string_view realm;
  std::uint8_t rights;
};
struct AccessRequestOk {
  static constexpr MethodId id = method_id(30, 11);
  std::uint16_t ticket;
};

struct ExchangeDeclare {
  static constexpr MethodId id = method_id(40, 10);
  std::uint16_t reserved;
  std::string_view exchange, type;
  bool passive, durable, auto_delete, internal, no_wait;
  FieldTable arguments;
};
using ExchangeDeclareOk = Bare<40, 11>;
struct ExchangeDelete {
  static constexpr MethodId id = method_id(40, 20);
  std::uint16_t reserved;
  std::string_view exchange;
  bool if_unused, no_wait;
};
using ExchangeDeleteOk = Bare<40, 21>;
using ExchangeBind = Rebinding<40, 30>;
using ExchangeBindOk = Bare<40, 31>;
using ExchangeUnbind = Rebinding<40, 40>;
using ExchangeUnbindOk = Bare<40, 51>;

struct QueueDeclare {
  static constexpr MethodId id = method_id(50, 10);
  std::uint16_t reserved;
  std::string_view queue;
  bool passive, durable, exclusive, auto_delete, no_wait;
  FieldTable arguments;
};
struct QueueDeclareOk {
  static constexpr MethodId id = method_id(50, 11);
  std::string_view queue;
  std::uint32_t messages, consumers;
};
using QueueBind = Rebinding<50, 20>;
using QueueBindOk = Bare<50, 21>;
struct QueuePurge {
  static constexpr MethodId id = method_id(50, 30);
  std::uint16_t reserved;
  std::string_view queue;
  bool no_wait;
};
using QueuePurgeOk = MessageCount<31>;
struct QueueDelete {
  static constexpr MethodId id = method_id(50, 40);
  std::uint16_t reserved;
  std::string_view queue;
  bool if_unused, if_empty, no_wait;
};
using QueueDeleteOk = MessageCount<41>;
struct QueueUnbind {
  static constexpr MethodId id = method_id(50, 50);
  std::uint16_t reserved;
  std::string_view destination, source, key;
  FieldTable arguments;
};
using QueueUnbindOk = Bare<50, 51>;

struct BasicQos {
  static constexpr MethodId id = method_id(60, 10);
  std::uint32_t prefetch_size;
  std::uint16_t prefetch_count;
  bool global;
};
using BasicQosOk = Bare<60, 11>;
struct BasicConsume {
  static constexpr MethodId id = method_id(60, 20);
  std::uint16_t reserved;
  std::string_view queue, consumer;
  bool no_local, no_ack, exclusive, no_wait;
  FieldTable arguments;
};
using BasicConsumeOk = ConsumerTag<21>;
struct BasicCancel {
  static constexpr MethodId id = method_id(60, 30);
  std::string_view consumer;
  bool no_wait;
};
using BasicCancelOk = ConsumerTag<31>;
struct BasicPublish {
  static constexpr MethodId id = method_id(60, 40);
  std::uint16_t reserved;
  std::string_view exchange, key;
  bool mandatory, immediate;
};
struct BasicReturn {
  static constexpr MethodId id = method_id(60, 50);
  Reply code;
  std::string_view text, exchange, key;
};
struct BasicDeliver {
  static constexpr MethodId id = method_id(60, 60);
  std::string_view consumer;
  std::uint64_t tag;
  bool redelivered;
  std::string_view exchange, key;
};
struct BasicGet {
  static constexpr MethodId id = method_id(60, 70);
  std::uint16_t reserved;
  std::string_view queue;
  bool no_ack;
};
struct BasicGetOk {
  static constexpr MethodId id = method_id(60, 71);
  std::uint64_t tag;
  bool redelivered;
  std::string_view exchange, key;
  std::uint32_t messages;
};
struct BasicGetEmpty {
  static constexpr MethodId id = method_id(60, 72);
  std::string_view reserved;
};
struct BasicAck {
  static constexpr MethodId id = method_id(60, 80);
  std::uint64_t tag;
  bool multiple;
};
struct BasicReject {
  static constexpr MethodId id = method_id(60, 90);
  std::uint64_t tag;
  bool requeue;
};
using BasicRecoverAsync = Recovery<100>;
using BasicRecover = Recovery<110>;
using BasicRecoverOk = Bare<60, 111>;
struct BasicNack {
  static constexpr MethodId id = method_id(60, 120);
  std::uint64_t tag;
  bool multiple, requeue;
};

struct ConfirmSelect {
  static constexpr MethodId id = method_id(85, 10);
  bool no_wait;
};
using ConfirmSelectOk = Bare<85, 11>;

using TxSelect = Bare<90, 10>;
using TxSelectOk = Bare<90, 11>;
using TxCommit = Bare<90, 20>;
using TxCommitOk = Bare<90, 21>;
using TxRollback = Bare<90, 30>;
using TxRollbackOk = Bare<90, 31>;

}  // namespace warren::amqp
