#pragma once

// warren's ordinary sender and receiver, for the loops. A channel is a queue of the same name.

#include <utility>
#include <warren/warren.hpp>

#include "method/loops.hpp"
#include "rows/daemon.hpp"

namespace bench {

inline warren::Client connect(const Channel& channel) {
  return warren::connect({.dir = channel.dir.empty() ? channel.dir : broker_dir(channel.dir),
                          .wait = channel.work.spin ? warren::Wait::spin : warren::Wait::adaptive});
}

inline warren::Queue queue_of(const Channel& channel) {
  return connect(channel).queue(channel.name);
}

inline warren::Publisher prepared(warren::Publisher publisher) {
  publisher.prepare();
  return publisher;
}

/// Reads a message in place and acks it.
void settle(warren::Delivery& delivery, auto&& read) {
  read(delivery.bytes());
  delivery.ack();
}

/// A call of `Publisher::publish` for each message.
class Publishing {
 public:
  explicit Publishing(const Channel& channel)
      : Publishing(channel, queue_of(channel).publisher()) {}
  Publishing(const Channel& channel, warren::Publisher publisher)
      : publisher_(prepared(std::move(publisher))), draft_(channel) {}

  void send(Payload& payload) { publisher_.publish(draft_.write(payload)); }

 protected:
  warren::Publisher publisher_;
  Draft draft_;
};

/// Each message is built in a loan, which goes to a fanout exchange if it is for several queues.
class Lending {
 public:
  explicit Lending(const Channel& channel)
      : publisher_(prepared(channel.work.queues == 1
                                ? queue_of(channel).publisher()
                                : connect(channel).fanout(channel.name).publisher())) {}

  void send(Payload& payload) {
    warren::Loan loan = publisher_.loan(payload.size());
    payload.write(loan.bytes().data());
    std::move(loan).publish();
  }

 private:
  warren::Publisher publisher_;
};

/// A call of `Consumer::receive`, and an ack, for each message.
class Consuming {
 public:
  explicit Consuming(const Channel& channel) : consumer_(queue_of(channel).consumer()) {}
  explicit Consuming(warren::Consumer consumer) : consumer_(std::move(consumer)) {}

  void receive(auto&& read) {
    warren::Delivery delivery = consumer_.receive();
    settle(delivery, read);
  }

 protected:
  warren::Consumer consumer_;
};

/// Consumes a private queue bound to the channel's fanout exchange.
struct Subscribing : Consuming {
  explicit Subscribing(const Channel& channel)
      : Consuming(connect(channel).fanout(channel.name).subscribe().consumer()) {}
};

/// A contender that needs the daemon, from a sender and a receiver.
template <class Sender = Publishing, class Receiver = Consuming>
Contender through_warren(const Work& work, const auto&... arguments) {
  return contender_of<Ends<Sender, Receiver>>(work, start_warrend, arguments...);
}

}  // namespace bench
