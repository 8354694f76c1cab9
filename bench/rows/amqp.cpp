// One rabbitmq-c driver against warrend and RabbitMQ. A broker between two clients keeps a long
// pipeline full, so these runs last far longer than a slice, and no process is pinned.

#include <algorithm>

#include "rows/catalogue.hpp"
#include "rows/endpoints.hpp"

namespace bench {
namespace {

struct AmqpBroker {
  std::uint16_t port;
  pid_t pid;
};

struct Run {
  double rate;
  double median_ns;
};

/// Two new processes exchange `count` messages.
Run run_through(const AmqpBroker& broker, Shape shape, bool acks, std::uint64_t count) {
  const Contender contender = through_amqp({.shape = shape}, broker.port, acks);
  const Shared<Slice> slice;
  slice->count = count;
  static int runs = 0;
  const std::string name = "bench." + std::to_string(getpid()) + "." + std::to_string(++runs);
  const Channel outward{0, name + ".out", {}, true, contender.work, nullptr};
  const Channel back{1, name + ".back", {}, false, contender.work, nullptr};
  const auto take_part = [&](bool leads) {
    const Side side =
        contender.open({leads, leads ? outward : back, leads ? back : outward, &slice->meeting});
    slice->meeting.sleep();
    const Nanos start = now();
    side(slice[0]);
    slice->meeting.sleep();
    if (leads) {
      slice->timed = now() - start;
    }
  };
  std::array both{Process([&] { take_part(true); }), Process([&] { take_part(false); })};
  join(both, 1min);
  return {static_cast<double>(count) / seconds(*slice->timed),
          shape == Shape::round_trip ? slice->latencies.percentile_ns(0.5) : 0};
}

double resident_mebibytes(const Site& /*site*/, const AmqpBroker& broker) {
  return status_field("/proc/" + std::to_string(broker.pid), "VmRSS:") / kib;
}

double amqp_round_trip(const Site& site, const AmqpBroker& broker) {
  return run_through(broker, Shape::round_trip, true, site.scaled(2000)).median_ns;
}

template <bool Acks>
double amqp_stream(const Site& site, const AmqpBroker& broker) {
  return run_through(broker, Shape::stream, Acks, site.scaled(100'000)).rate;
}

struct Aspect {
  const char* name;
  const char* unit;
  Target beside_rabbitmq;
  double (*measure)(const Site&, const AmqpBroker&);
};

std::vector<Aspect> aspects() {
  return {{"round trip p50", "ns", at_most(0.5), amqp_round_trip},
          {"stream, acked", "msg/s", at_least(5), amqp_stream<true>},
          {"stream, auto-ack", "msg/s", at_least(5), amqp_stream<false>},
          {"resident memory afterwards", "MiB", at_most(0.2), resident_mebibytes}};
}

/// For each aspect, the median of each broker's turns, with warren's last.
std::vector<double> side_by_side(const Site& site, std::vector<AmqpBroker> brokers) {
  const Process daemon = start_warrend_with(site.dir, {"WARREN_AMQP=0"});
  const std::string url = connect(site.channel("")).status().listeners.at(0);
  brokers.push_back(
      {static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1))), daemon.pid()});
  std::vector<double> figures;
  for (const Aspect& aspect : aspects()) {
    std::vector<std::vector<double>> turns(brokers.size());
    for (int turn = site.quick ? 1 : 5; turn > 0; --turn) {
      for (std::size_t i = 0; i < brokers.size(); ++i) {
        turns[i].push_back(aspect.measure(site, brokers[i]));
      }
    }
    for (std::vector<double>& values : turns) {
      std::ranges::sort(values);
      figures.push_back(values[values.size() / 2]);
    }
  }
  return figures;
}

}  // namespace

std::vector<Survey> amqp_surveys(const PeerSettings& settings) {
  if (through_amqp == nullptr) {
    return {};
  }
  std::vector<AmqpBroker> rivals;
  if (settings.rabbitmq_port != 0) {
    rivals.push_back({settings.rabbitmq_port, settings.rabbitmq_pid});
  }
  std::vector<Figure> figures;
  for (const Aspect& aspect : aspects()) {
    add_beside_rabbitmq(figures, aspect.name, aspect.unit,
                        rivals.empty() ? std::nullopt : std::optional(aspect.beside_rabbitmq));
  }
  return {{"amqp", "32 B transient messages over AMQP on loopback, through one rabbitmq-c driver",
           figures, [rivals](const Site& site) { return side_by_side(site, rivals); }}};
}

}  // namespace bench
