// Whatever a client sends, the listener answers in whole frames, has no internal error, and lets
// go of the connection and of all that it held.

#include <thread>

#include "amqp/listener.hpp"
#include "amqp/wire_peer.hpp"
#include "fuzz/rig.hpp"

namespace warren::fuzz {

namespace {

using namespace amqp;

struct Served {
  Served() { listener.start(broker.dir()); }

  Broker broker = Broker::temporary({.memory = 256 << 20});
  Client client = broker.connect();
  Listener listener{{.endpoints = {{.port = 0}},
                     .refuse_login = [](const Login&) { return std::nullopt; },
                     .log = require_no_error}};
};

/// Writes methods that mostly make sense, over so few names that they meet.
class Script {
 public:
  explicit Script(Input& input) : input_(input) {}

  std::string step() {
    const std::uint16_t channel = 1 + pick(input_, 2);
    std::string bytes = frames(channel);
    if (pick(input_, 64) != 1) {
      return bytes;
    }
    is_intact_ = false;
    return edited(bytes, input_);
  }

  /// Whether the listener can tell where the last frame ends.
  bool is_intact() const noexcept { return is_intact_; }

 private:
  bool flag() { return input_.ConsumeBool(); }
  bool seldom() { return pick(input_, 8) == 1; }
  std::string_view queue() {
    return input_.PickValueInArray({"a", "a", "a", "b", "b", "", "amq.rabbitmq.reply-to"});
  }
  std::string_view exchange() { return input_.PickValueInArray({"x", "y", "amq.fanout"}); }
  std::string_view consumer() { return input_.PickValueInArray({"", "c", "d"}); }
  std::uint64_t tag() { return pick(input_, 4); }

  FieldTable table() {
    static const Table choices{{"x-max-length", 1},         {"x-overflow", "reject-publish-dlx"},
                               {"x-message-ttl", 0},        {"x-max-priority", 2},
                               {"x-queue-type", "quorum"},  {"x-single-active-consumer", true},
                               {"x-priority", 5},           {"x-dead-letter-exchange", "x"},
                               {"alternate-exchange", "y"}, {"CC", Value::array({"b"})}};
    Table chosen;
    for (std::size_t count = pick(input_, 3); count > 0; --count) {
      chosen.push_back(choices[pick(input_, choices.size())]);
    }
    table_.truncate(0);
    return put_table(table_, chosen);
  }

  std::string frames(std::uint16_t on) {
    switch (pick(input_, 22)) {
      case 0:
        return frame_of(
            on, QueueDeclare{0, queue(), seldom(), flag(), seldom(), seldom(), flag(), table()});
      case 1:
        return frame_of(on, ExchangeDeclare{0, exchange(), "fanout", seldom(), false, seldom(),
                                            seldom(), flag(), table()});
      case 2:
        return frame_of(on, QueueBind{0, queue(), exchange(), "", flag(), table()});
      case 3:
        return frame_of(on, ExchangeBind{0, exchange(), exchange(), "", flag(), {}});
      case 4:
        return frame_of(on, QueueDelete{0, queue(), seldom(), seldom(), flag()});
      case 5:
        return frame_of(on, ExchangeDelete{0, exchange(), flag(), flag()});
      case 6:
        return frame_of(on, QueuePurge{0, queue(), flag()});
      case 7:
        return frame_of(on, BasicQos{0, static_cast<std::uint16_t>(tag()), flag()});
      case 8:
      case 9:
        return frame_of(
            on, BasicConsume{0, queue(), consumer(), false, flag(), seldom(), flag(), table()});
      case 10:
        return frame_of(on, BasicCancel{consumer(), flag()});
      case 11:
        return frame_of(on, BasicGet{0, queue(), flag()});
      case 12:
        return frame_of(on, BasicAck{tag(), flag()});
      case 13:
        return frame_of(on, BasicNack{tag(), flag(), flag()});
      case 14:
        return frame_of(on, BasicRecover{true});
      case 15:
        return flag() ? frame_of(on, TxSelect{}) : frame_of(on, ConfirmSelect{});
      case 16:
        return flag() ? frame_of(on, TxCommit{}) : frame_of(on, TxRollback{});
      case 17:  // This works whether or not an error has closed the channel.
        return frame_of(on, ChannelClose{}) + frame_of(on, ChannelCloseOk{}) +
               frame_of(on, ChannelOpen{});
      case 18:
        return frame_of(on, BasicPublish{0, exchange(), "", flag(), false}) + header_frame(on, 0);
      default:
        const std::string_view key = queue();
        return publish_frames(on, key, "body",
                              {.headers = table(),
                               .delivery_mode = tag(),
                               .priority = tag(),
                               .reply_to = seldom() ? queue() : "r"});
    }
  }

  Input& input_;
  Buffer table_;
  bool is_intact_ = true;
};

void require_let_go(const Client& client) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(15);
  while (client.status().clients != 1) {
    require(std::chrono::steady_clock::now() < deadline, "a connection outlives its socket");
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  for (const QueueInfo& queue : client.queues()) {
    require(queue.stats.held == 0 && queue.stats.consumers == 0, "a queue is still in use");
    try {
      client.remove_queue(queue.name);
    } catch (const Error& error) {
      require(error.code() == Errc::not_found, error.what());
    }
  }
  for (const ExchangeInfo& exchange : client.exchanges()) {
    if (!exchange.name.starts_with("amq.")) {
      client.exchange(exchange.name).remove();
    }
  }
}

}  // namespace

void run(Input& input) {
  static Served served;
  {
    WirePeer peer = WirePeer::open(served.listener.ports().front());
    std::string bytes = frame_of(2, ChannelOpen{});
    Script script(input);
    const bool hangs_up = pick(input, 4) == 0;
    if (input.ConsumeBool()) {
      bytes += frame_of(1, QueueDeclare{0, "a", false, false, false, false, true, {}});
    }
    while (input.remaining_bytes() != 0) {
      bytes += script.step();
    }
    peer.write(bytes + frame_of(0, ConnectionClose{}));
    if (hangs_up || !script.is_intact()) {
      peer.end_output();
    }
    while (const auto frame = peer.next()) {
      if (frame->method() == ConnectionClose::id) {
        const auto close = frame->as<ConnectionClose>();
        require(close.code != Reply::internal_error, close.text);
      }
      if (frame->method() == ConnectionClose::id || frame->method() == ConnectionCloseOk::id) {
        peer.end_output();
      }
    }
  }
  require_let_go(served.client);
}

}  // namespace warren::fuzz
