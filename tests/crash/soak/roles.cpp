#include "crash/soak/roles.hpp"

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <stdexcept>
#include <thread>

#include "crash/sender.hpp"

namespace warren::test::soak {
namespace {

using namespace std::chrono_literals;

enum QueueIndex : std::uint8_t { fair, dealt, left, right, calls, solo, urgent };

constexpr QueueSet only(QueueIndex queue) { return static_cast<QueueSet>(1U << queue); }
constexpr QueueSet both_sides = only(left) | only(right);

Queue attach(const Worker& worker, QueueIndex queue) {
  return worker.mq.queue(queue_names.at(queue));
}

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  /// Mostly small, and now and then larger than a block.
  std::size_t body_size() {
    const std::size_t roll = below(8192);
    return smallest_body + below(roll == 0 ? 150'000 : roll < 64 ? 3000 : 48);
  }
  /// Large enough for several queues to share a loan of it.
  std::size_t shared_size() { return (32 << 10) + below(32 << 10); }

 private:
  std::minstd_rand engine_;
};

template <class Burst>
[[noreturn]] void while_allowed(Worker& worker, Burst burst) {
  for (;;) {
    worker.busy = true;
    if (worker.ledger.numbered() < worker.limit) {
      burst();
    } else {
      worker.busy = false;
      std::this_thread::sleep_for(500us);
    }
  }
}

void produce(Worker& worker) {
  Dice dice(worker.seed);
  Sender sender(worker.ledger);
  const std::array queues{attach(worker, fair), attach(worker, dealt)};
  const Exchange topic = worker.mq.topic("sides");
  std::array publishers{queues[fair].publisher(),         queues[dealt].publisher(),
                        topic.publisher("the.left"),      worker.mq.fanout("all").publisher(),
                        attach(worker, solo).publisher(), attach(worker, urgent).publisher()};
  constexpr std::array<QueueSet, 6> reached{only(fair), only(dealt), only(left),
                                            both_sides, only(solo),  only(urgent)};
  constexpr std::array<std::pair<std::string_view, QueueSet>, 4> keys{
      {{"far.left", only(left)},
       {"to.the.right", only(right)},
       {"both.ways.right", both_sides},
       {"nowhere", 0}}};

  while_allowed(worker, [&] {
    const std::size_t target = dice.below(publishers.size());
    Publisher& publisher = publishers.at(target);
    const QueueSet due = reached.at(target);
    const std::size_t way = dice.below(16);
    for (std::size_t rest = 1 + dice.below(128); rest > 0; --rest) {
      const std::size_t size = dice.body_size();
      if (due == only(urgent) && way < 10) {
        sender.send(due, size, [&](Bytes body) { publisher.publish(body, ranked(body)); });
      } else if (way < 5) {
        sender.send(due, size, [&](Bytes body) { publisher.publish(body); });
      } else if (way < 7) {
        sender.try_send(due, size, publisher);
      } else if (way < 10) {
        const std::size_t queue = target % queues.size();
        sender.send(reached.at(queue), size, [&](Bytes body) { queues.at(queue).publish(body); });
      } else if (way < 12) {
        const auto& key = keys.at(dice.below(keys.size()));
        sender.send(key.second, size, [&](Bytes body) { topic.publish(key.first, body); });
      } else if (way < 15) {
        sender.send_batch(due, size, size < 100 ? 1 + dice.below(16) : 2, publisher);
      } else if (rest <= 4) {
        const bool shared = due == both_sides && rest == 1;
        sender.send_loan(due, shared ? dice.shared_size() : size, publisher);
      }
    }
    if (dice.one_in(500)) {
      worker.mq.confirm();
    }
  });
}

void call(Worker& worker) {
  Dice dice(worker.seed);
  Sender sender(worker.ledger);
  Caller caller = attach(worker, calls).caller();
  while_allowed(worker, [&] {
    sender.send(only(calls), dice.body_size(), [&](Bytes request) {
      Delivery reply;
      const Errc outcome = caller.try_call(request, reply);
      if (outcome != Errc::ok) {
        throw Error(outcome, "a call gave " + std::string(to_string(outcome)));
      }
      if (!std::ranges::equal(reply.bytes(), std::span(request.data(), request.size()))) {
        throw std::runtime_error("a call got the reply to another");
      }
    });
    std::this_thread::sleep_for(200us);
  });
}

// Enters deliveries in the ledger and settles them: nearly always by an ack.
class Settler {
 public:
  Settler(Worker& worker, QueueIndex queue)
      : busy_(&worker.busy),
        account_(worker.ledger, worker.actor, queue, queue != dealt),
        dice_(worker.seed),
        replies_(queue == calls) {}

  void operator()(Delivery& delivery) { (*this)(std::span(&delivery, 1)); }

  void operator()(std::span<Delivery> batch) {
    busy_->store(true, std::memory_order_release);
    for (const Delivery& delivery : batch) {
      account_.received(delivery);
    }
    for (Delivery& delivery : batch) {
      settle(delivery);
    }
    busy_->store(false, std::memory_order_release);
  }

 private:
  void settle(Delivery& delivery) {
    if (!dice_.one_in(20'000)) {
      if (replies_) {
        delivery.reply(delivery.bytes());
      }
      account_.ack(delivery);
      return;
    }
    account_.returning(delivery);
    if (dice_.one_in(3)) {
      delivery.retry();
    } else if (dice_.one_in(2)) {
      delivery.release();
    } else {
      delivery = {};
    }
  }

  std::atomic<bool>* busy_;
  Ledger::Account account_;
  Dice dice_;
  bool replies_;
};

template <QueueIndex Index, Dispatch Mode = Dispatch::fair>
void pull(Worker& worker) {
  Settler settle(worker, Index);
  Consumer consumer = attach(worker, Index).consumer({.dispatch = Mode});
  for (;;) {
    Delivery delivery = consumer.receive();
    settle(delivery);
  }
}

void poll_batches(Worker& worker) {
  Settler settle(worker, fair);
  Consumer consumer = attach(worker, fair).consumer();
  pollfd entry{.fd = consumer.fd(), .events = POLLIN, .revents = 0};
  for (std::array<Delivery, 16> batch;;) {
    if (const std::size_t count = consumer.try_receive(batch); count > 0) {
      settle(std::span(batch).first(count));
    } else {
      ::poll(&entry, 1, -1);
    }
  }
}

void pull_both_sides(Worker& worker) {
  Settler settle_left(worker, left);
  Settler settle_right(worker, right);
  Consumer consumer = worker.mq.consumer({attach(worker, left), attach(worker, right)});
  for (;;) {
    Delivery delivery = consumer.receive();
    (delivery.queue() == queue_names[left] ? settle_left : settle_right)(delivery);
  }
}

void handle_both_sides(Worker& worker) {
  attach(worker, left).consume(Settler(worker, left));
  attach(worker, right).consume(Settler(worker, right));
  worker.mq.run();
}

// Comes and goes, so that the other consumer of `solo` keeps gaining and losing the right to claim
// with plain stores. It also gets from `urgent`.
void drop_in(Worker& worker) {
  Settler settle_solo(worker, solo);
  Settler settle_urgent(worker, urgent);
  const Queue solo_queue = attach(worker, solo);
  const Queue urgent_queue = attach(worker, urgent);
  for (;; std::this_thread::sleep_for(1ms)) {
    for (Consumer consumer = solo_queue.consumer(); Delivery delivery = consumer.receive(200us);) {
      settle_solo(delivery);
    }
    while (Delivery delivery = urgent_queue.get()) {
      settle_urgent(delivery);
    }
  }
}

// Keeps the daemon declaring, binding and deleting, and the producers' routes changing.
void visit(Worker& worker) {
  for (Dice dice(worker.seed);; std::this_thread::sleep_for(10ms)) {
    const QueueOptions lossy{.overflow = Overflow::drop_oldest, .max_bytes = queue_bytes};
    const Queue queue = dice.one_in(2) ? worker.mq.fanout("all").subscribe(lossy)
                                       : worker.mq.topic("sides").subscribe("far.#", lossy);
    Consumer consumer = queue.consumer();
    if (const Delivery delivery = consumer.receive(2ms); delivery && !is_whole(delivery)) {
      throw std::runtime_error("a subscriber got a torn message");
    }
  }
}

}  // namespace

std::vector<Queue> declare_topology(const Client& mq) {
  std::vector<Queue> queues;
  queues.reserve(queue_names.size());
  for (const auto name : queue_names) {
    // The ledger does not follow a message to the dead letters.
    queues.push_back(mq.queue(name, {.durable = name == queue_names[durable_queue],
                                     .max_bytes = queue_bytes,
                                     .max_attempts = 0,
                                     .retry_delay = 5ms,
                                     .max_priority = name == queue_names[urgent]
                                                         ? std::optional<std::size_t>(top_priority)
                                                         : std::nullopt}));
  }
  const Exchange topic = mq.topic("sides");
  queues[left].bind(mq.fanout("all")).bind(topic, "*.left").bind(topic, "both.#");
  queues[right].bind(mq.fanout("all")).bind(topic, "#.right");
  return queues;
}

const std::array<Role, 16> roles{{
    {"producer", produce},
    {"producer", produce},
    {"producer", produce},
    {"caller", call},
    {"responder", pull<calls>},
    {"responder", pull<calls>},
    {"fair consumer", pull<fair>},
    {"polling batch consumer", poll_batches},
    {"round-robin consumer", pull<dealt, Dispatch::round_robin>},
    {"round-robin consumer", pull<dealt, Dispatch::round_robin>},
    {"consumer of two queues", pull_both_sides},
    {"handler of two queues", handle_both_sides},
    {"sole consumer", pull<solo>},
    {"priority consumer", pull<urgent>},
    {"passing consumer", drop_in},
    {"passing subscriber", visit},
}};

}  // namespace warren::test::soak
