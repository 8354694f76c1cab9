// Micro-benchmarks of the lane, the matcher and the route cache, in one thread. No cache line
// changes cores here, so these show instructions, not the latency between processes.

#include <benchmark/benchmark.h>

#include <warren/broker.hpp>

#include "rows/keys.hpp"

namespace bench {
namespace {

/// A private broker with a queue, and a consumer that keeps it empty.
struct Rig {
  warren::Broker broker = warren::Broker::temporary();
  warren::Client client = broker.connect();
  warren::Queue queue = client.queue("micro");
  warren::Consumer consumer = queue.consumer();

  /// Times `publish` with the receipt and ack of the message.
  void cycle(benchmark::State& state, auto publish) {
    for ([[maybe_unused]] auto iteration : state) {
      publish();
      consumer.try_receive().ack();
    }
    state.SetItemsProcessed(state.iterations());
  }

  warren::Exchange topic_with(std::size_t bindings) const {
    warren::Exchange exchange = client.topic("micro");
    for (const std::string& pattern : crossing_patterns(bindings)) {
      queue.bind(exchange, pattern);
    }
    return exchange;
  }
};

std::size_t argument(const benchmark::State& state) {
  return static_cast<std::size_t>(state.range(0));
}

void kept_lane(benchmark::State& state) {
  Rig rig;
  warren::Publisher publisher = rig.queue.publisher();
  const std::string body(argument(state), 'x');
  rig.cycle(state, [&] { publisher.publish(body); });
}

void borrowed_lane(benchmark::State& state) {
  Rig rig;
  const std::string body(argument(state), 'x');
  rig.cycle(state, [&] { rig.queue.publish(body); });
}

void loan(benchmark::State& state) {
  Rig rig;
  warren::Publisher publisher = rig.queue.publisher();
  rig.cycle(state, [&] { publisher.loan(argument(state)).publish(); });
}

/// Publishes with each of `keys` in turn, all of which `pattern` matches.
void route(benchmark::State& state, KeyRing keys, std::string_view pattern, std::size_t bindings) {
  Rig rig;
  const warren::Exchange exchange = rig.topic_with(bindings);
  rig.queue.bind(exchange, pattern);
  warren::Publisher publisher = exchange.publisher();
  const std::string body(32, 'x');
  rig.cycle(state, [&] { publisher.publish(keys.next(), body); });
}

/// There are too many keys for any to be cached. The argument is the number of bindings.
void matcher(benchmark::State& state) { route(state, {1 << 18, 4, 3}, "*.*.*.*", argument(state)); }

/// The argument is the number of words in a key.
void matcher_three_hashes(benchmark::State& state) {
  route(state, {1 << 15, argument(state), 1}, "#.#.#", 0);
}

/// The argument is the number of keys in use.
void route_cache(benchmark::State& state) { route(state, {argument(state), 4, 3}, "*.*.*.*", 100); }

void text_headers(benchmark::State& state) {
  Rig rig;
  warren::Publisher publisher = rig.queue.publisher();
  rig.cycle(state,
            [&] { publisher.publish("x", {.headers = {{"tenant", "7"}, {"format", "pdf"}}}); });
}

/// The argument is the number of bindings, of which one matches.
void headers_exchange(benchmark::State& state) {
  Rig rig;
  const warren::Exchange exchange = rig.client.headers("micro");
  for (std::size_t tenant = 0; tenant < argument(state); ++tenant) {
    rig.queue.bind(exchange, warren::Match::all,
                   {{"format", "pdf"}, {"tenant", std::to_string(tenant)}});
  }
  warren::Publisher publisher = exchange.publisher();
  rig.cycle(state,
            [&] { publisher.publish("x", {.headers = {{"tenant", "7"}, {"format", "pdf"}}}); });
}

BENCHMARK(kept_lane)->Arg(0)->Arg(32)->Arg(1024)->Arg(65536);
BENCHMARK(borrowed_lane)->Arg(32)->Arg(1024);
BENCHMARK(loan)->Arg(1024)->Arg(1 << 20);
BENCHMARK(matcher)->Arg(100)->Arg(1000)->Arg(10'000);
BENCHMARK(matcher_three_hashes)->Arg(16)->Arg(128);
BENCHMARK(route_cache)->RangeMultiplier(16)->Range(1, 65536);
BENCHMARK(text_headers);
BENCHMARK(headers_exchange)->Arg(10)->Arg(10'000);

}  // namespace
}  // namespace bench
