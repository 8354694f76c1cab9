#include "crash/soak/recovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <vector>

#include "crash/shared_memory.hpp"
#include "support/daemon.hpp"

namespace warren::test::soak {

void measure_recovery(std::size_t kills) {
  using Clock = std::chrono::steady_clock;
  const Daemon daemon;
  const Queue queue = daemon.connect().queue("jobs");
  const Shared<Clock::time_point> received_at;

  Child survivor([&](const Channel& parent) {
    Consumer consumer = daemon.connect().queue("jobs").consumer();
    for (;;) {
      parent.receive();
      parent.send();
      Delivery delivery = consumer.receive();
      received_at[0] = Clock::now();
      if (!delivery.redelivered()) {
        throw std::runtime_error("a dead consumer's message is not marked redelivered");
      }
      delivery.ack();
      parent.send();
    }
  });

  std::vector<std::chrono::duration<double, std::milli>> times;
  while (times.size() < kills) {
    queue.publish("job");
    Child holder([&](const Channel& parent) {
      Consumer consumer = daemon.connect().queue("jobs").consumer();
      const Delivery held = consumer.receive();
      parent.send();
      hang();
    });
    holder.receive();
    survivor.send();
    survivor.receive();
    if (!eventually([&] { return survivor.asleep() && holder.asleep(); })) {
      throw std::runtime_error("a consumer with nothing to do does not sleep");
    }
    const auto killed_at = Clock::now();
    holder.kill();
    survivor.receive();
    times.emplace_back(received_at[0] - killed_at);
  }

  std::ranges::sort(times);
  fmt::print(
      "From SIGKILL to redelivery, {} kills: median {:.2f} ms, p99 {:.2f} ms, most {:.2f} ms\n",
      kills, times[kills / 2].count(), times[kills * 99 / 100].count(), times.back().count());
}

}  // namespace warren::test::soak
