#include "rows/catalogue.hpp"
#include "rows/endpoints.hpp"
#include "rows/handlers.hpp"

namespace bench {
namespace {

using enum Metric;

constexpr Work spinning{.spin = true};
constexpr std::size_t many_queues = 1000;

/// So many queues lead to the follower; its replies come back through one.
std::vector<warren::Queue> numbered_queues(const warren::Client& client, const Channel& channel,
                                           std::size_t outward) {
  const std::size_t count = channel.outward ? outward : 1;
  std::vector<warren::Queue> queues;
  queues.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    queues.push_back(client.queue(channel.name + "." + std::to_string(i)));
  }
  return queues;
}

/// Publishes to the first `busy` of the queues, in turn.
class Rotating {
 public:
  Rotating(const Channel& channel, std::size_t busy) {
    for (const warren::Queue& queue : numbered_queues(connect(channel), channel, busy)) {
      senders_.emplace_back(channel, queue.publisher());
    }
  }

  void send(Payload& payload) {
    senders_[next_].send(payload);
    next_ = next_ + 1 == senders_.size() ? 0 : next_ + 1;
  }

 private:
  std::vector<Publishing> senders_;
  std::size_t next_ = 0;
};

struct Watching : Consuming {
  Watching(const Channel& channel, std::size_t /*busy*/) : Watching(connect(channel), channel) {}
  Watching(const warren::Client& client, const Channel& channel)
      : Consuming(client.consumer(numbered_queues(client, channel, many_queues))) {}
};

Trial round_trip() {
  return {"round-trip",
          "32 B each way, back to back, with both sides spinning",
          18s,
          {{"warren",
            through_warren(spinning),
            {{p50, "floor", {true, 1.25, 1.15}}, {p99, "aeron", at_most(1)}}},
           {"warren-default-wait", through_warren({}), {{p50, "warren", at_most(1.1)}}}},
          spinning};
}

struct ConsumingDurable : Consuming {
  explicit ConsumingDurable(const Channel& channel)
      : Consuming(connect(channel).queue(channel.name, {.durable = true}).consumer()) {}
};

Trial durable_round_trip() {
  return {"durable-round-trip",
          "32 B round trips through durable queues, not waiting for confirms",
          4s,
          {{"warren", through_warren(spinning)},
           {"durable",
            through_warren<Publishing, ConsumingDurable>(spinning),
            {{p50, "warren", at_most(1.3)}}}}};
}

Trial calls() {
  return {"calls",
          "32 B calls to a responder under run(), beside a plain round trip",
          5s,
          {{"warren", through_warren(spinning)},
           {"try-call", served_try_call(), {{p50, "warren", at_most(1.3)}}},
           {"call", served_call(), {{p50, "warren", at_most(1.8)}}}}};
}

Trial one_consumer_on_many() {
  const std::vector<Comparison> bound{{p50, "warren", at_most(3)}};
  return {"1000-queues",
          "32 B round trips to one spinning consumer of 1,000 queues",
          4s,
          {{"warren", through_warren(spinning)},
           {"one-busy", through_warren<Rotating, Watching>(spinning, 1), bound},
           {"all-in-turn", through_warren<Rotating, Watching>(spinning, many_queues), bound}}};
}

Trial after_idle() {
  constexpr Work work{.gap = 1ms};
  return {"after-idle",
          "32 B round trips after 1 ms of silence, with each library's default waiting",
          18s,
          {{"warren",
            through_warren(work),
            {{p50, "futex", at_most(1.1)}, {p50, "aeron", at_most(0.5)}, {load, "", at_most(5)}}}},
          work};
}

Trial one_core() {
  Trial trial{.name = "one-core",
              .about = "32 B round trips with both processes on one core and default waiting",
              .duration = 2s,
              .rows = {{"warren", through_warren({}), {{p50, "futex", at_most(1.5)}}}},
              .one_core = true};
  add_peer(trial, "futex", {}, "");
  add_peer(trial, "unix-socket", {}, "");
  return trial;
}

Trial loans() {
  Trial trial{"loans",
              "Round trips of loans, spinning; only the sequence number is written and read",
              8s,
              {}};
  for (const std::size_t queues : {1, 3}) {
    const std::string reach = "-to-" + std::to_string(queues);
    for (const std::size_t size : {64 * kib, mib, 64 * mib}) {
      const Work work{.size = size, .spin = true, .queues = queues, .untouched = true};
      const std::string suffix = size_name(size).insert(0, 1, '-') + reach;
      Row row{"warren" + suffix,
              queues == 1 ? through_warren<Lending>(work)
                          : through_warren<Lending, EachCopy<Subscribing>>(work),
              {{p50, "", {.near = 1000}}, {p50, "iceoryx" + suffix, at_most(0.5)}}};
      if (size > 64 * kib) {
        row.comparisons.push_back({p50, "warren-64KiB" + reach, at_most(1.2)});
      }
      trial.rows.push_back(std::move(row));
      add_peer(trial, "iceoryx", work, suffix);
    }
  }
  return trial;
}

}  // namespace

std::vector<Trial> latency_trials() {
  return {round_trip(), durable_round_trip(), calls(), one_consumer_on_many(),
          after_idle(), one_core(),           loans()};
}

}  // namespace bench
