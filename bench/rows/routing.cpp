#include "rows/catalogue.hpp"
#include "rows/endpoints.hpp"
#include "rows/keys.hpp"

namespace bench {
namespace {

using enum Metric;

constexpr Work burst{.shape = Shape::burst};

/// An exchange through which every key reaches the channel's queue, once.
struct Routes {
  std::size_t keys = 1;
  std::size_t words = 4;
  std::size_t letters = 3;
  /// Matches every key; without one the exchange is direct, and each key is bound.
  std::string pattern{};
  /// Further bindings of the queue, for the matcher to get through.
  std::size_t crossing = 0;

  KeyRing ring() const { return {keys, words, letters}; }
};

struct Keyed : Publishing {
  Keyed(const Channel& channel, const Routes& routes)
      : Publishing(channel, connect(channel).exchange(channel.name).publisher()),
        keys(routes.ring()) {}

  void send(Payload& payload) { publisher_.publish(keys.next(), draft_.write(payload)); }

  KeyRing keys;
};

struct Bound : Consuming {
  Bound(const Channel& channel, const Routes& routes)
      : Consuming(subscribe(connect(channel), channel.name, routes).consumer()) {}

  static warren::Queue subscribe(const warren::Client& client, const std::string& name,
                                 const Routes& routes) {
    std::vector<std::string> keys = crossing_patterns(routes.crossing);
    if (!routes.pattern.empty()) {
      keys.push_back(routes.pattern);
      return client.topic(name).subscribe(keys);
    }
    for (KeyRing ring = routes.ring(); keys.size() < routes.keys;) {
      keys.emplace_back(ring.next());
    }
    return client.direct(name).subscribe(keys);
  }
};

struct Fanning : Publishing {
  explicit Fanning(const Channel& channel)
      : Publishing(channel, connect(channel).fanout(channel.name).publisher()) {}
};

Contender routed(const Work& work, const Routes& routes) {
  return through_warren<Keyed, Bound>(work, routes);
}

/// Has a thread of the leader bind or unbind a key every 500 microseconds during each slice.
Contender while_binding(Contender contender) {
  contender.open = [open = contender.open](const Seat& seat) -> Side {
    Side side = open(seat);
    if (!seat.leads) {
      return side;
    }
    const warren::Client client = connect(seat.out);
    return [side, exchange = client.exchange(seat.out.name),
            queue = client.private_queue()](Slice& slice) {
      const std::jthread binder([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          queue.bind(exchange, "other.#");
          std::this_thread::sleep_for(500us);
          queue.unbind(exchange, "other.#");
          std::this_thread::sleep_for(500us);
        }
      });
      side(slice);
      slice.timed = now() - slice.start;  // Waiting for the binder to end is no part of it.
    };
  };
  return contender;
}

Trial publishes() {
  const auto over = [](const char* row, double nanos) {
    return std::vector<Comparison>{{cost, row, at_most(nanos), true}};
  };
  return {"routing",
          "The publisher's time for a 32 B message. Topics have 10,000 bindings with crossing "
          "wildcards; what a fresh key adds to a seen one is the match",
          5s,
          {{"queue", through_warren(burst)},
           {"direct-seen-key", routed(burst, {}), over("queue", 10)},
           {"topic-seen-key", routed(burst, {.pattern = "*.*.*.*", .crossing = 10'000}),
            over("queue", 10)},
           {"topic-fresh-key",
            routed(burst, {.keys = 1 << 20, .pattern = "*.*.*.*", .crossing = 10'000}),
            over("topic-seen-key", 100)},
           {"three-hashes-128-fresh-words",
            routed(burst, {.keys = 1 << 15, .words = 128, .letters = 1, .pattern = "#.#.#"}),
            over("queue", 10'000)}}};
}

Trial fan_out() {
  Trial trial{"fan-out",
              "The publisher's time for a 32 B message, for each queue that it reaches",
              4s,
              {{"queue", through_warren(burst)}}};
  for (const std::size_t queues : {2, 8, 64}) {
    trial.rows.push_back(
        {"to-" + std::to_string(queues),
         through_warren<Fanning, EachCopy<Subscribing>>({.shape = Shape::burst, .queues = queues}),
         {{cost, "queue", at_most(1.5)}}});
  }
  return trial;
}

Trial key_cliffs() {
  const Routes one_key{.pattern = "#"};
  const std::vector<Comparison> beside{{rate, "one-key"}};
  return {"cliffs-keys",
          "Streams of 32 B through an exchange",
          5s,
          {{"queue", through_warren(small_stream)},
           {"one-key", routed(small_stream, one_key), {{rate, "queue"}}},
           {"255B-key", routed(small_stream, {.letters = 63, .pattern = "#"}), beside},
           {"100-keys", routed(small_stream, {.keys = 100, .pattern = "#"}), beside},
           {"10000-bound-keys", routed(small_stream, {.keys = 10'000}), beside},
           {"million-keys", routed(small_stream, {.keys = 1 << 20, .pattern = "#"}), beside},
           {"while-binding", while_binding(routed(small_stream, one_key)), beside}}};
}

}  // namespace

std::vector<Trial> routing_trials() { return {publishes(), fan_out(), key_cliffs()}; }

}  // namespace bench
