// Many processes on one queue and two cores, with default waiting.

#include <atomic>
#include <cstring>

#include "rows/catalogue.hpp"
#include "rows/endpoints.hpp"

namespace bench {
namespace {

/// A producer's index is the top of its sequence numbers.
constexpr unsigned producer_shift = 48;

struct Crowd {
  unsigned producers;
  unsigned consumers;
  warren::Dispatch dispatch = warren::Dispatch::fair;
};

struct Ledger {
  Meeting start;
  std::atomic<unsigned> producers_done;
  /// What was sent less what was received, as a sum of sequence numbers.
  std::atomic<std::uint64_t> balance;
  std::atomic<std::uint64_t> received;
  std::atomic<Nanos> began;  ///< When the first producer did.
  std::atomic<Nanos> end;
};

/// The last producer to finish adds an empty message for each consumer, which ends it.
void produce(const Channel& channel, const Crowd& crowd, unsigned index, std::uint64_t count,
             Ledger& ledger) {
  const warren::Queue queue = queue_of(channel);
  Publishing sender(channel, queue.publisher());
  Payload payload(channel.work);
  const std::uint64_t first = (std::uint64_t{index} << producer_shift) + 1;
  payload.seek(first);
  ledger.start.sleep();
  Nanos unset = 0ns;
  ledger.began.compare_exchange_strong(unset, now());
  for (std::uint64_t i = 0; i < count; ++i) {
    sender.send(payload);
  }
  ledger.balance += (first * count) + (count * (count - 1) / 2);
  if (++ledger.producers_done == crowd.producers) {
    for (unsigned i = 0; i < crowd.consumers; ++i) {
      queue.publish(warren::Bytes());
    }
  }
}

void consume(const Channel& channel, const Crowd& crowd, Ledger& ledger) {
  Consuming receiver(queue_of(channel).consumer({.dispatch = crowd.dispatch}));
  Payload payload(channel.work);
  std::vector<std::uint64_t> latest(crowd.producers);
  std::uint64_t count = 0;
  std::uint64_t sum = 0;
  bool ended = false;
  const auto read = [&](Body body) {
    if (body.empty()) {
      ended = true;
      return;
    }
    std::uint64_t sequence = 0;
    std::memcpy(&sequence, body.data(), sizeof sequence);
    payload.seek(sequence);
    payload.check(body);
    // Round-robin deals again when a consumer leaves, so only fair dispatch keeps this order.
    if (std::exchange(latest.at(sequence >> producer_shift), sequence) >= sequence &&
        crowd.dispatch == warren::Dispatch::fair) {
      throw std::runtime_error("a producer's messages arrived out of order");
    }
    ++count;
    sum += sequence;
  };
  ledger.start.sleep();
  while (!ended) {
    receiver.receive(read);
  }
  ledger.end = now();
  ledger.received += count;
  ledger.balance -= sum;
}

double run_once(const Channel& channel, const Crowd& crowd, std::uint64_t messages) {
  const Shared<Ledger> ledger;
  std::construct_at(&ledger->start, crowd.producers + crowd.consumers);
  const std::uint64_t each = messages / crowd.producers;
  std::vector<Process> processes;
  processes.reserve(crowd.producers + crowd.consumers);
  for (unsigned i = 0; i < crowd.producers; ++i) {
    processes.emplace_back([&] { produce(channel, crowd, i, each, ledger[0]); });
  }
  for (unsigned i = 0; i < crowd.consumers; ++i) {
    processes.emplace_back([&] { consume(channel, crowd, ledger[0]); });
  }
  join(processes, 60s);
  if (ledger->received != each * crowd.producers || ledger->balance != 0) {
    throw std::runtime_error("the messages received are not those that were sent");
  }
  return static_cast<double>(ledger->received) /
         seconds(ledger->end.load() - ledger->began.load()) / 1e6;
}

/// Millions of messages a second for each crowd, as the median of a few runs.
std::vector<double> rates(const Site& site, std::initializer_list<Crowd> crowds, int runs) {
  const Process daemon = start_warrend(site.dir);
  pin_thread(0, 2);
  std::vector<double> figures;
  for (const Crowd& crowd : crowds) {
    const Channel channel = site.channel("crowd-" + std::to_string(figures.size()));
    std::vector<double> each(site.quick ? 1 : runs);
    std::ranges::generate(each, [&] { return run_once(channel, crowd, site.scaled(5'000'000)); });
    figures.push_back(median(each));
  }
  return figures;
}

}  // namespace

std::vector<Survey> crowd_surveys() {
  using enum warren::Dispatch;
  return {{"crowd",
           "8 producers and 8 fair consumers of 32 B, each a process, on two cores",
           {{"rate", "M msg/s", at_least(10)}},
           [](const Site& site) { return rates(site, {{8, 8}}, 7); }},
          {"cliffs-crowds",
           "Other crowds on two cores, as producers to consumers",
           {{"1 to 1", "M msg/s"},
            {"1 to 32", "M msg/s"},
            {"32 to 1", "M msg/s"},
            {"32 to 32", "M msg/s"},
            {"1 to 2, round-robin", "M msg/s"},
            {"8 to 8, round-robin", "M msg/s"}},
           [](const Site& site) {
             return rates(
                 site,
                 {{1, 1}, {1, 32}, {32, 1}, {32, 32}, {1, 2, round_robin}, {8, 8, round_robin}}, 3);
           }}};
}

}  // namespace bench
