// What warren costs at scale and at rest.

#include <sys/stat.h>

#include <numeric>

#include "rows/catalogue.hpp"
#include "rows/endpoints.hpp"
#include "rows/keys.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

double millions_a_second(std::size_t count, double time) {
  return static_cast<double>(count) / time / 1e6;
}

fs::path proc_dir(const Process& process) { return "/proc/" + std::to_string(process.pid()); }

double wake_ups(const Process& process) {
  double total = 0;
  for (const auto& thread : fs::directory_iterator(proc_dir(process) / "task")) {
    total += status_field(thread, "voluntary_ctxt_switches:");
  }
  return total;
}

/// The bytes that the broker's files have committed, with the daemon's own heap.
double footprint(const Site& site, const Process& daemon) {
  double total = status_field(proc_dir(daemon), "RssAnon:") * kib;
  for (const auto& entry : fs::recursive_directory_iterator(broker_dir(site.dir))) {
    if (struct stat file{}; stat(entry.path().c_str(), &file) == 0) {
      total += static_cast<double>(file.st_blocks) * 512;
    }
  }
  return total;
}

/// What some work took, and what it added to the footprint.
struct Growth {
  double seconds;
  double bytes;
};

/// Gives `work` a broker of its own, which has started by then.
Growth growth_of(const Site& site, const std::string& name, auto work) {
  const Site own{site.dir / name, site.quick};
  fs::create_directory(own.dir);
  const Process daemon = start_warrend(own.dir);
  const warren::Client client = connect(own.channel(name));
  const double before = footprint(own, daemon);
  const double time = seconds_of([&] { work(own, client); });
  return {time, footprint(own, daemon) - before};
}

/// The time of each hundredth of the calls of `change`, one for each pattern.
std::array<double, 100> by_hundredths(std::span<const std::string> patterns, auto change) {
  std::array<double, 100> times{};
  const std::size_t share = patterns.size() / times.size();
  for (double& time : times) {
    time = seconds_of([&] { std::ranges::for_each(patterns.first(share), change); });
    patterns = patterns.subspan(share);
  }
  return times;
}

std::vector<double> binding(const Site& site) {
  const Process daemon = start_warrend(site.dir);
  const warren::Client client = connect(site.channel(""));
  const warren::Exchange exchange = client.topic("topic");
  const warren::Queue queue = client.queue("bound");
  const auto patterns = crossing_patterns(site.scaled(100'000));
  std::vector<double> figures;
  for (const auto& times :
       {by_hundredths(patterns, [&](const auto& key) { queue.bind(exchange, key); }),
        by_hundredths(patterns, [&](const auto& key) { queue.unbind(exchange, key); })}) {
    figures.push_back(std::accumulate(times.begin(), times.end(), 0.0));
    figures.push_back(times.back() / times.front());
  }
  return figures;
}

warren::Queue roomy_queue(const Channel& channel) {
  return connect(channel).queue(channel.name, {.max_bytes = 4096 * mib});
}

void fill(const Channel& channel, std::size_t count) {
  Publishing sender(channel, roomy_queue(channel).publisher());
  Payload payload(channel.work);
  for (std::size_t i = 0; i < count; ++i) {
    sender.send(payload);
  }
}

void drain(const Channel& channel, std::size_t count) {
  Consuming receiver(channel);
  Payload payload(channel.work);
  for (std::size_t i = 0; i < count; ++i) {
    receiver.receive([&](Body body) { payload.check(body); });
  }
}

std::vector<double> backlog(const Site& site) {
  const Process daemon = start_warrend(site.dir);
  const Channel channel = site.channel("backlog");
  const warren::Queue queue = roomy_queue(channel);
  const std::size_t count = site.scaled(10'000'000);
  const auto rate_of = [&](auto work) {
    // The child reports its own time, without the unmapping that follows at its exit.
    const Shared<double> time;
    std::array child{Process([&] { time[0] = seconds_of([&] { work(channel, count); }); })};
    join(child, 60s);
    return millions_a_second(count, time[0]);
  };
  const double filling = rate_of(fill);
  const std::uint64_t peak = queue.stats().bytes;
  const double draining = rate_of(drain);
  const Nanos deadline = now() + site.scaled(15s);
  const double returning = seconds_of([&] {
    while (queue.stats().bytes > peak / 20 && now() < deadline) {
      std::this_thread::sleep_for(10ms);
    }
  });
  return {filling, draining, static_cast<double>(peak) / mib, returning};
}

void use_queues(const warren::Client& client, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const warren::Queue queue = client.queue("used-" + std::to_string(i));
    queue.publish("used");
    queue.consumer().receive().ack();
  }
}

std::vector<double> idle(const Site& site) {
  const Nanos start = now();
  const Process daemon = start_warrend(site.dir);
  const warren::Client client = connect(site.channel(""));
  const double ready_ms = seconds(now() - start) * 1000;
  use_queues(client, 1);
  std::this_thread::sleep_for(site.scaled(1s));
  const double woken = wake_ups(daemon);
  std::this_thread::sleep_for(site.scaled(2s));
  std::vector figures{ready_ms, wake_ups(daemon) - woken,
                      status_field(proc_dir(daemon), "VmRSS:") / kib};
  const std::size_t queues = site.scaled(10'000);
  const double before = footprint(site, daemon);
  use_queues(client, queues);
  std::this_thread::sleep_for(site.scaled(2s));
  figures.push_back((footprint(site, daemon) - before) / kib / static_cast<double>(queues));
  return figures;
}

std::vector<double> ten_times(const Site& site) {
  std::vector<double> figures;
  const auto compare = [&](const std::string& name, std::size_t usual, auto work) {
    const auto at = [&](std::size_t count) {
      return growth_of(site, name + std::to_string(count), std::bind_front(work, count));
    };
    const Growth small = at(site.scaled(usual));
    const Growth large = at(10 * site.scaled(usual));
    figures.push_back(large.seconds / small.seconds);
    figures.push_back(large.bytes / small.bytes);
  };
  compare("b", 10'000, [](std::size_t count, const Site&, const warren::Client& client) {
    const warren::Exchange exchange = client.topic("topic");
    const warren::Queue queue = client.queue("bound");
    for (const std::string& pattern : crossing_patterns(count)) {
      queue.bind(exchange, pattern);
    }
  });
  compare("q", 1000, [](std::size_t count, const Site&, const warren::Client& client) {
    use_queues(client, count);
  });
  compare("m", 1'000'000, [](std::size_t count, const Site& own, const warren::Client&) {
    fill(own.channel("backlog"), count);
  });
  return figures;
}

std::vector<double> held(const Site& site) {
  const Process daemon = start_warrend(site.dir);
  const Channel channel = site.channel("held");
  const warren::Queue queue = queue_of(channel);
  Publishing sender(channel);
  Consuming receiver(channel);
  queue.publish("held");
  const warren::Delivery kept = queue.consumer().receive();
  Payload sent(channel.work);
  Payload received(channel.work);
  const auto pass = [&](std::size_t count) {
    return millions_a_second(count, seconds_of([&] {
                               for (std::size_t i = 0; i < count; ++i) {
                                 sender.send(sent);
                                 receiver.receive([&](Body body) { received.check(body); });
                               }
                             }));
  };
  const std::size_t hundredth = site.scaled(site.scaled(10'000'000));
  const double first = pass(hundredth);
  const double middle = pass(98 * hundredth);
  return {middle, pass(hundredth) / first, static_cast<double>(queue.stats().bytes) / kib};
}

}  // namespace

std::vector<Survey> capacity_surveys() {
  const Target linear = at_most(20);
  return {{"binding",
           "100,000 topic binds and then as many unbinds, one call each",
           {{"bind", "s", at_most(10)},
            {"last thousand binds / first", "x", at_most(2)},
            {"unbind", "s", at_most(10)},
            {"last thousand unbinds / first", "x", at_most(2)}},
           binding},
          {"backlog",
           "10 million messages of 32 B, filled by one process and then drained by another",
           {{"fill", "M msg/s", at_least(10)},
            {"drain", "M msg/s", at_least(10)},
            {"memory when full", "MiB"},
            {"until 95% of it is returned", "s", at_most(10)}},
           backlog},
          {"idle",
           "The daemon with one client and nothing to do; then 10,000 queues that each passed a "
           "message",
           {{"from start to first connection", "ms", at_most(20)},
            {"wake-ups in 2 s", "", at_most(0)},
            {"resident memory", "MiB", at_most(10)},
            {"memory for each used queue", "KiB", at_most(64)}},
           idle},
          {"cliffs-ten-times",
           "Time and memory at ten times the size, over those at the usual size",
           {{"time, 100,000 bindings", "x", linear},
            {"memory, 100,000 bindings", "x", linear},
            {"time, 10,000 queues", "x", linear},
            {"memory, 10,000 queues", "x", linear},
            {"time, 10 million messages", "x", linear},
            {"memory, 10 million messages", "x", linear}},
           ten_times},
          {"cliffs-held",
           "One message is held while a billion pass, published and acked in turn by one thread",
           {{"rate", "M msg/s"},
            {"rate of the last hundredth / first", "x"},
            {"queue's memory", "KiB"}},
           held}};
}

}  // namespace bench
