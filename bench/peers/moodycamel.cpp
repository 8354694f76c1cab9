// moodycamel's ConcurrentQueue, with tokens. It holds heap pointers and cannot cross processes, so
// the leader runs the follower's side too, on a thread pinned to the follower's core.

#include <concurrentqueue/blockingconcurrentqueue.h>

#include <future>

#include "method/process.hpp"
#include "peers/peer.hpp"

namespace bench {
namespace {

template <std::size_t Size>
using Message = std::array<std::byte, Size>;

template <std::size_t Size>
using Polled = moodycamel::ConcurrentQueue<Message<Size>>;
template <std::size_t Size>
using Blocking = moodycamel::BlockingConcurrentQueue<Message<Size>>;

template <class Queue>
Queue& queue_of(const Channel& channel) {
  return *std::launder(reinterpret_cast<Queue*>(channel.scratch));
}

template <class Queue, std::size_t Size>
class Sender {
 public:
  explicit Sender(const Channel& channel) : queue_(queue_of<Queue>(channel)), token_(queue_) {}

  void send(Payload& payload) {
    payload.write(message_.data());
    queue_.enqueue(token_, message_);
  }

 private:
  Queue& queue_;
  moodycamel::ProducerToken token_;
  Message<Size> message_{};
};

template <class Queue, std::size_t Size>
class Receiver {
 public:
  explicit Receiver(const Channel& channel) : queue_(*new(channel.scratch) Queue), token_(queue_) {
    static_assert(sizeof(Queue) <= sizeof(Scratch));
  }

  void receive(auto&& read) {
    if constexpr (std::is_same_v<Queue, Blocking<Size>>) {
      queue_.wait_dequeue(token_, message_);
    } else {
      while (!queue_.try_dequeue(token_, message_)) {
        relax();
      }
    }
    read(message_);
  }

 private:
  Queue& queue_;
  moodycamel::ConsumerToken token_;
  Message<Size> message_{};
};

/// Moves both sides of `contender` into the leading process.
Contender between_threads(const Contender& contender) {
  Contender moved = threaded(contender);
  moved.open = [open = contender.open](const Seat& seat) -> Side {
    if (!seat.leads) {
      return [](Slice&) {};
    }
    Meeting meeting;
    auto opened = std::async(std::launch::async, open, Seat{false, seat.in, seat.out, &meeting});
    const Side leader = open({true, seat.out, seat.in, &meeting});
    return [leader, follower = opened.get()](Slice& slice) {
      Meeting ready;
      const std::jthread thread([&] {
        pin_thread(1);
        ready.spin();
        follower(slice);
      });
      ready.spin();
      slice.start = now();
      leader(slice);
    };
  };
  return moved;
}

template <template <std::size_t> class Queue, std::size_t Size>
Contender contender_for(const Work& work) {
  return between_threads(
      contender_of<Ends<Sender<Queue<Size>, Size>, Receiver<Queue<Size>, Size>>>(work, nullptr));
}

std::optional<Contender> contender(const Work& work, const PeerSettings&) {
  if (work.size == 32) {
    return work.spin ? contender_for<Polled, 32>(work) : contender_for<Blocking, 32>(work);
  }
  if (work.size == kib && work.spin) {
    return contender_for<Polled, kib>(work);
  }
  return std::nullopt;
}

const bool enrolled = enrol("moodycamel-threads", contender);

}  // namespace
}  // namespace bench
