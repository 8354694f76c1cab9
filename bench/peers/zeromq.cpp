// ZeroMQ's PUSH and PULL over ipc://. Its I/O thread shares each process's core, so receivers
// always block: one that polled would starve that thread.

#include <zmq.h>

#include "method/process.hpp"
#include "peers/peer.hpp"

namespace bench {
namespace {

/// A socket that lasts as long as the measuring process.
void* open_socket(const Channel& channel, int type, decltype(&zmq_bind) attach) {
  static void* const context = zmq_ctx_new();
  void* socket = zmq_socket(context, type);
  const auto room =
      static_cast<int>(std::clamp<std::size_t>(8 * mib / channel.work.size, 8, 65536));
  for (const int option : {ZMQ_SNDHWM, ZMQ_RCVHWM}) {
    checked(zmq_setsockopt(socket, option, &room, sizeof room), "zmq_setsockopt");
  }
  const std::string address = "ipc://" + (channel.dir / channel.name).native();
  checked(attach(socket, address.c_str()), address.c_str());
  return socket;
}

class Sender {
 public:
  explicit Sender(const Channel& channel) : socket_(open_socket(channel, ZMQ_PUSH, zmq_connect)) {}

  void send(Payload& payload) {
    zmq_msg_t message;
    checked(zmq_msg_init_size(&message, payload.size()), "zmq_msg_init_size");
    payload.write(static_cast<std::byte*>(zmq_msg_data(&message)));
    checked(zmq_msg_send(&message, socket_, 0), "zmq_msg_send");
  }

 private:
  void* socket_;
};

class Receiver {
 public:
  explicit Receiver(const Channel& channel) : socket_(open_socket(channel, ZMQ_PULL, zmq_bind)) {
    zmq_msg_init(&message_);
  }

  void receive(auto&& read) {
    const auto size = checked(zmq_msg_recv(&message_, socket_, 0), "zmq_msg_recv");
    read(Body(static_cast<std::byte*>(zmq_msg_data(&message_)), size));
  }

 private:
  void* socket_;
  zmq_msg_t message_{};
};

const bool enrolled = enrol("zeromq", [](const Work& work, const PeerSettings&) {
  return std::optional(threaded(contender_of<Ends<Sender, Receiver>>(work, nullptr)));
});

}  // namespace
}  // namespace bench
