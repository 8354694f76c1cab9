#include "rows/handlers.hpp"

#include <semaphore>
#include <stdexcept>

#include "rows/endpoints.hpp"

namespace bench {
namespace {

/// Keeps a client in `run` on a thread, because `stop` cannot be undone between slices.
class Running {
 public:
  Running(const Channel& channel, auto subscribe) : client_(connect(channel)) {
    subscribe(client_.queue(channel.name));
    thread_ = std::jthread([this] { client_.run(); });
  }
  ~Running() { client_.stop(); }

 private:
  warren::Client client_;
  std::jthread thread_;
};

class TryCall {
 public:
  explicit TryCall(const warren::Queue& queue) : caller_(queue.caller()) {}

  Body operator()(Body request) {
    if (const warren::Errc result = caller_.try_call(request, reply_); result != warren::Errc::ok) {
      throw std::runtime_error("try_call failed with " + std::string(to_string(result)));
    }
    return reply_.bytes();
  }

 private:
  warren::Caller caller_;
  warren::Delivery reply_;
};

class Call {
 public:
  explicit Call(warren::Queue queue) : queue_(std::move(queue)) {}

  Body operator()(Body request) {
    reply_ = queue_.call(request);
    return std::as_bytes(std::span(reply_));
  }

 private:
  warren::Queue queue_;
  std::string reply_;
};

template <class Ask>
class Served {
 public:
  explicit Served(const Seat& seat)
      : sent_(seat.out.work), received_(seat.in.work), draft_(seat.out) {
    if (seat.leads) {
      ask_.emplace(queue_of(seat.out));
      return;
    }
    responder_.emplace(seat.in, [this](const warren::Queue& queue) {
      queue.serve([this](warren::Delivery& request) {
        received_.check(request.bytes());
        return draft_.write(sent_);
      });
    });
  }

  void run(Slice& slice) {
    if (ask_) {
      time_each(slice, [this] { received_.check((*ask_)(draft_.write(sent_))); });
    }
  }

 private:
  Payload sent_;
  Payload received_;
  Draft draft_;
  std::optional<Ask> ask_;
  std::optional<Running> responder_;
};

/// An empty message ends each slice.
class Handled {
 public:
  explicit Handled(const Seat& seat) : payload_(seat.out.work), draft_(seat.out) {
    if (seat.leads) {
      publisher_ = prepared(queue_of(seat.out).publisher());
      return;
    }
    consumer_.emplace(seat.in, [this](const warren::Queue& queue) {
      queue.consume([this](warren::Delivery& delivery) {
        delivery.bytes().empty() ? ended_.release() : payload_.check(delivery.bytes());
      });
    });
  }

  void run(Slice& slice) {
    if (consumer_) {
      return ended_.acquire();
    }
    for (std::uint64_t left = slice.count; left > 0; --left) {
      publisher_.publish(draft_.write(payload_));
    }
    publisher_.publish(warren::Bytes());
  }

 private:
  Payload payload_;
  Draft draft_;
  warren::Publisher publisher_;
  std::binary_semaphore ended_{0};
  std::optional<Running> consumer_;
};

}  // namespace

Contender served_try_call() { return threaded(contender_of<Served<TryCall>>({}, start_warrend)); }

Contender served_call() { return threaded(contender_of<Served<Call>>({}, start_warrend)); }

Contender handled_stream() { return threaded(contender_of<Handled>(small_stream, start_warrend)); }

}  // namespace bench
