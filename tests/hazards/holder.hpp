#pragma once

#include <string_view>

#include "support/daemon.hpp"

namespace warren::test {

/// A process that has received one message by the time it is constructed. It holds the message
/// until it is killed, or until it is sent a note, when it acks and exits.
class Holder : public Child {
 public:
  Holder(const Daemon& daemon, std::string_view queue)
      : Child([&](const Channel& test) {
          Consumer consumer = daemon.connect().queue(queue).consumer();
          Delivery held = consumer.receive();
          test.send();
          test.receive();
          held.ack();
        }) {
    receive();
  }
};

}  // namespace warren::test
