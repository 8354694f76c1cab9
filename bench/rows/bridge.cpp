// `warren bridge` and a plain client take turns to fill and to empty a queue of one RabbitMQ.

#include <algorithm>

#include "rows/catalogue.hpp"
#include "rows/endpoints.hpp"

namespace bench {
namespace {

/// The bridge's default.
constexpr std::size_t bridge_window = 16384;

/// From the first of `count` messages to the last, as `moved` counts them. Like the plain client,
/// it is connected by then.
double seconds_to_bridge(const Site& site, const std::string& queue, const std::string& direction,
                         std::uint16_t port, std::size_t count,
                         const std::function<std::size_t()>& moved) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("warren");
  const auto log = site.dir / "bridge.log";
  const Process bridge =
      Process::exec({program, "bridge", "--dir", broker_dir(site.dir), "--queue", queue, direction,
                     "amqp://127.0.0.1:" + std::to_string(port)},
                    {}, log);
  Nanos start = now();
  for (const Nanos deadline = start + 1min; moved() < count;) {
    if (const Nanos time = now(); moved() == 0) {
      start = time;
    }
    if (bridge.ends_within(2ms) || now() > deadline) {
      throw std::runtime_error("the bridge did not finish: " + text_of(log));
    }
  }
  return seconds(now() - start);
}

/// The rates of the plain client and the bridge outwards, and then the same inwards.
std::array<double, 4> take_turns(const Site& site, const PeerSettings& settings) {
  const Channel channel = site.channel("bridged");
  std::size_t count = 0;
  std::array<double, 4> times{};
  {
    const ConfirmedRun plain = confirming_rabbitmq(channel, settings);
    times[0] = seconds_of([&] { count = plain(bridge_window, now() + site.scaled(2s)); });
    times[2] = seconds_of([&] { drain_rabbitmq(channel, settings, bridge_window, count); });
  }
  const ConfirmedRun owner_of_the_far_queue = confirming_rabbitmq(channel, settings);
  const warren::Queue queue = connect(channel).queue(channel.name, {.durable = true});
  Publishing sender(channel, queue.publisher());
  Payload written(channel.work);
  for (std::size_t left = count; left > 0; --left) {
    sender.send(written);
  }
  connect(channel).confirm();
  times[1] = seconds_to_bridge(site, channel.name, "--to", settings.rabbitmq_port, count,
                               [&] { return queue.stats().acked; });
  times[3] = seconds_to_bridge(site, channel.name, "--from", settings.rabbitmq_port, count,
                               [&] { return queue.stats().ready; });
  Consuming receiver(channel);
  Payload read(channel.work);
  for (std::size_t left = count; left > 0; --left) {
    receiver.receive([&](Body body) { read.check(body); });
  }
  queue.remove();
  std::ranges::transform(times, times.begin(),
                         [&](double time) { return static_cast<double>(count) / time; });
  return times;
}

std::vector<double> median_turns(const Site& site, const PeerSettings& settings) {
  const Process daemon = start_warrend(site.dir);
  std::vector<std::array<double, 4>> turns(site.quick ? 1 : 5);
  std::ranges::generate(turns, [&] { return take_turns(site, settings); });
  std::vector<double> figures;
  for (std::size_t figure = 0; figure < turns[0].size(); ++figure) {
    std::ranges::sort(turns, {}, [&](const auto& turn) { return turn.at(figure); });
    figures.push_back(turns[turns.size() / 2].at(figure));
  }
  return figures;
}

}  // namespace

std::vector<Survey> bridge_surveys(const PeerSettings& settings) {
  if (confirming_rabbitmq == nullptr || settings.rabbitmq_port == 0) {
    return {};
  }
  return {{"bridge",
           "32 B persistent messages between durable queues and RabbitMQ, with 16,384 in flight",
           {{"rabbitmq-c, confirmed publishes", "msg/s"},
            {"warren bridge --to", "msg/s", at_least(0.9), 0},
            {"rabbitmq-c, acked deliveries", "msg/s"},
            {"warren bridge --from", "msg/s", at_least(0.9), 2}},
           [settings](const Site& site) { return median_turns(site, settings); }}};
}

}  // namespace bench
