// warren-roundtrip: an acked round trip through the broker at $WARREN_DIR, beside the floor.

#include <cstdio>
#include <exception>

#include "method/slices.hpp"
#include "rows/endpoints.hpp"

namespace bench {
namespace {

void print(const Outcome& warren, const Outcome& floor) {
  bool steady = false;
  for (const Regime regime : regimes) {
    const Tally& tally = warren.in(regime);
    if (tally.slices() == 0) {
      continue;
    }
    steady = true;
    const double median = tally.latencies().percentile_ns(0.5);
    std::printf("acked 32 B round trip between two processes: %.0f ns (p99 %.0f ns)\n", median,
                tally.latencies().percentile_ns(0.99));
    if (regime == Regime::one_core) {
      std::puts("  there is only one core, so the two take turns and there is no floor to measure");
    } else {
      const double bare = floor.in(regime).latencies().percentile_ns(0.5);
      std::printf(
          "  the floor, a bare cache line each way: %.0f ns; warren is %.2f x that (cores %s)\n",
          bare, median / bare, std::string(to_string(regime)).c_str());
    }
  }
  if (!steady) {
    std::puts("the floor never held still long enough for a round trip to be measured beside it");
  }
}

void remove_own_queues(const warren::Client& client) {
  for (const warren::QueueInfo& queue : client.queues()) {
    if (queue.name.starts_with(channel_prefix())) {
      client.queue(queue.name).remove();
    }
  }
}

int run() {
  const warren::Client client = warren::connect();
  const bool one_core = cores().size() < 2;
  const std::array contenders{through_warren({.spin = !one_core})};
  catch_interrupts();
  try {
    const auto outcomes = alternate(contenders, {.duration = 1s, .one_core = one_core}, {});
    print(outcomes.front(), outcomes.back());
  } catch (...) {
    remove_own_queues(client);
    throw;
  }
  remove_own_queues(client);
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char**) {
  if (argc > 1) {
    std::fputs("usage: warren-roundtrip\nIt takes no arguments; WARREN_DIR names the broker.\n",
               stderr);
    return 2;
  }
  try {
    return bench::run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warren-roundtrip: %s\n", error.what());
    return 1;
  } catch (const bench::Interrupted&) {
    return 130;
  }
}
