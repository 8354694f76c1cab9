// An AMQP broker on loopback, RabbitMQ or warrend, through rabbitmq-c: transient messages, a
// classic queue, and an ack for each.

#include <amqp.h>
#include <amqp_tcp_socket.h>

#include <set>
#include <stdexcept>

#include "peers/peer.hpp"

namespace bench {
namespace {

constexpr amqp_channel_t amqp_channel = 1;

void expect(bool succeeded, std::string_view step) {
  if (!succeeded) {
    throw std::runtime_error("rabbitmq-c could not " + std::string(step));
  }
}

bool normal(const amqp_rpc_reply_t& reply) { return reply.reply_type == AMQP_RESPONSE_NORMAL; }

using Connection = std::unique_ptr<amqp_connection_state_t_, decltype(&amqp_destroy_connection)>;

Connection log_in(std::uint16_t port) {
  Connection connection(amqp_new_connection(), amqp_destroy_connection);
  expect(amqp_socket_open(amqp_tcp_socket_new(connection.get()), "127.0.0.1", port) == 0,
         "connect to 127.0.0.1:" + std::to_string(port) + "; check --rabbitmq");
  expect(normal(amqp_login(connection.get(), "/", 0, AMQP_DEFAULT_FRAME_SIZE, 0,
                           AMQP_SASL_METHOD_PLAIN, "guest", "guest")),
         "log in as guest");
  expect(amqp_channel_open(connection.get(), amqp_channel) != nullptr, "open a channel");
  return connection;
}

class Sender {
 public:
  Sender(const Channel& channel, std::uint16_t port, bool /*acks*/)
      : connection_(log_in(port)), queue_(channel.name), draft_(channel) {}

  void send(Payload& payload) {
    const std::span body = draft_.write(payload);
    expect(amqp_basic_publish(connection_.get(), amqp_channel, amqp_empty_bytes,
                              {queue_.size(), queue_.data()}, 0, 0, nullptr,
                              {body.size(), body.data()}) == 0,
           "publish");
  }

 private:
  Connection connection_;
  std::string queue_;
  Draft draft_;
};

class Receiver {
 public:
  Receiver(const Channel& channel, std::uint16_t port, bool acks)
      : connection_(log_in(port)), acks_(acks) {
    const amqp_bytes_t queue = amqp_cstring_bytes(channel.name.c_str());
    expect(amqp_queue_declare(connection_.get(), amqp_channel, queue, /*passive=*/0, /*durable=*/0,
                              /*exclusive=*/1, /*auto_delete=*/1, amqp_empty_table) != nullptr,
           "declare a queue");
    expect(amqp_basic_consume(connection_.get(), amqp_channel, queue, amqp_empty_bytes,
                              /*no_local=*/0, /*no_ack=*/acks ? 0 : 1, /*exclusive=*/0,
                              amqp_empty_table) != nullptr,
           "consume");
  }

  void receive(auto&& read) {
    amqp_envelope_t envelope;
    amqp_maybe_release_buffers(connection_.get());
    expect(normal(amqp_consume_message(connection_.get(), &envelope, nullptr, 0)), "receive");
    read(Body(static_cast<std::byte*>(envelope.message.body.bytes), envelope.message.body.len));
    expect(!acks_ || amqp_basic_ack(connection_.get(), amqp_channel, envelope.delivery_tag, 0) == 0,
           "ack");
    amqp_destroy_envelope(&envelope);
  }

 private:
  Connection connection_;
  bool acks_;
};

/// Persistent messages to a durable classic queue, which this release of RabbitMQ syncs before it
/// confirms.
class Confirming {
 public:
  Confirming(const Channel& channel, std::uint16_t port)
      : connection_(log_in(port)), queue_(channel.name), draft_(channel), payload_(channel.work) {
    expect(amqp_queue_declare(connection_.get(), amqp_channel, name(), /*passive=*/0, /*durable=*/1,
                              /*exclusive=*/0, /*auto_delete=*/0, amqp_empty_table) != nullptr,
           "declare a durable queue");
    expect(amqp_confirm_select(connection_.get(), amqp_channel) != nullptr, "turn confirms on");
  }
  Confirming(Confirming&&) = delete;
  ~Confirming() { amqp_queue_delete(connection_.get(), amqp_channel, name(), 0, 0); }

  std::size_t run(std::size_t window, Nanos end) {
    amqp_basic_properties_t persistent{};
    persistent._flags = AMQP_BASIC_DELIVERY_MODE_FLAG;
    persistent.delivery_mode = AMQP_DELIVERY_PERSISTENT;
    std::size_t sent = 0;
    for (; sent == 0 || now() < end; await_confirms(window - 1)) {
      const std::span body = draft_.write(payload_);
      expect(amqp_basic_publish(connection_.get(), amqp_channel, amqp_empty_bytes, name(), 0, 0,
                                &persistent, {body.size(), body.data()}) == 0,
             "publish");
      unconfirmed_.insert(unconfirmed_.end(), ++sent);
    }
    await_confirms(0);
    return sent;
  }

 private:
  amqp_bytes_t name() { return {queue_.size(), queue_.data()}; }

  void await_confirms(std::size_t until_left) {
    for (amqp_frame_t frame; unconfirmed_.size() > until_left;) {
      amqp_maybe_release_buffers(connection_.get());
      expect(amqp_simple_wait_frame(connection_.get(), &frame) == 0 &&
                 frame.frame_type == AMQP_FRAME_METHOD &&
                 frame.payload.method.id == AMQP_BASIC_ACK_METHOD,
             "get a confirm");
      const auto& ack = *static_cast<amqp_basic_ack_t*>(frame.payload.method.decoded);
      unconfirmed_.erase(unconfirmed_.lower_bound(ack.multiple != 0 ? 0 : ack.delivery_tag),
                         unconfirmed_.upper_bound(ack.delivery_tag));
    }
  }

  Connection connection_;
  std::string queue_;
  Draft draft_;
  Payload payload_;
  std::set<std::uint64_t> unconfirmed_;
};

ConfirmedRun confirming(const Channel& channel, const PeerSettings& settings) {
  return std::bind_front(&Confirming::run,
                         std::make_shared<Confirming>(channel, settings.rabbitmq_port));
}

/// One ack answers many deliveries, which is the least work for the broker.
void drain(const Channel& channel, const PeerSettings& settings, std::size_t window,
           std::size_t count) {
  const Connection connection = log_in(settings.rabbitmq_port);
  expect(amqp_basic_qos(connection.get(), amqp_channel, 0, window, 0) != nullptr, "set a prefetch");
  expect(
      amqp_basic_consume(connection.get(), amqp_channel, amqp_cstring_bytes(channel.name.c_str()),
                         amqp_empty_bytes, /*no_local=*/0, /*no_ack=*/0, /*exclusive=*/0,
                         amqp_empty_table) != nullptr,
      "consume");
  for (std::size_t tag = 1; tag <= count; ++tag) {
    amqp_envelope_t envelope;
    amqp_maybe_release_buffers(connection.get());
    expect(normal(amqp_consume_message(connection.get(), &envelope, nullptr, 0)), "receive");
    amqp_destroy_envelope(&envelope);
    if (tag % (window / 16) == 0 || tag == count) {
      expect(amqp_basic_ack(connection.get(), amqp_channel, tag, /*multiple=*/1) == 0, "ack");
    }
  }
}

Contender at_port(const Work& work, std::uint16_t port, bool acks) {
  return threaded(contender_of<Ends<Sender, Receiver>>(work, nullptr, port, acks));
}

std::optional<Contender> contender(const Work& work, const PeerSettings& settings) {
  if (settings.rabbitmq_port == 0) {
    return std::nullopt;
  }
  return at_port(work, settings.rabbitmq_port, true);
}

const bool enrolled = (confirming_rabbitmq = confirming, drain_rabbitmq = drain,
                       through_amqp = at_port, enrol("rabbitmq", contender));

}  // namespace
}  // namespace bench
