// Boost.Interprocess's message_queue: a ring in shared memory under a mutex.

#include <boost/interprocess/ipc/message_queue.hpp>

#include "peers/peer.hpp"

namespace bench {
namespace {

namespace ipc = boost::interprocess;

class Sender {
 public:
  explicit Sender(const Channel& channel)
      : queue_(ipc::open_only, channel.name.c_str()), draft_(channel) {
    ipc::message_queue::remove(channel.name.c_str());  // Both ends have it open by now.
  }

  void send(Payload& payload) {
    const Body body = draft_.write(payload);
    queue_.send(body.data(), body.size(), 0);
  }

 private:
  ipc::message_queue queue_;
  Draft draft_;
};

class Receiver {
 public:
  explicit Receiver(const Channel& channel)
      : queue_(ipc::create_only, channel.name.c_str(),
               std::clamp<std::size_t>(8 * mib / channel.work.size, 4, 4096), channel.work.size),
        polls_(channel.work.spin && channel.work.shape == Shape::round_trip),
        buffer_(channel.work.size) {}

  void receive(auto&& read) {
    std::size_t size = 0;
    unsigned priority = 0;
    if (polls_) {
      while (!queue_.try_receive(buffer_.data(), buffer_.size(), size, priority)) {
        relax();
      }
    } else {
      queue_.receive(buffer_.data(), buffer_.size(), size, priority);
    }
    read(Body(buffer_.data(), size));
  }

 private:
  ipc::message_queue queue_;
  bool polls_;  ///< Not in a stream, where polling only keeps the mutex from the sender.
  std::vector<std::byte> buffer_;
};

const bool enrolled = enrol("boost-queue", [](const Work& work, const PeerSettings&) {
  return std::optional(contender_of<Ends<Sender, Receiver>>(work, nullptr));
});

}  // namespace
}  // namespace bench
