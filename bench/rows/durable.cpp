// Confirmed publishing, and recovery. These wait for the disk, so the floor's regime matters
// little.

#include <stdexcept>

#include "rows/catalogue.hpp"
#include "rows/endpoints.hpp"

namespace bench {
namespace {

struct Window {
  const char* name;
  std::size_t messages;
  double times_rabbitmq;
};

/// A stream keeps so many in flight that it never waits for the latency of a sync.
constexpr std::array windows{Window{"one at a time", 1, 2}, Window{"256 in flight", 256, 10},
                             Window{"streaming", 65536, 50}};

/// Nobody consumes meanwhile, so every message has to be written.
class DurablePublishing {
 public:
  explicit DurablePublishing(const Channel& channel)
      : client_(connect(channel)),
        queue_(client_.queue(channel.name, {.durable = true, .max_bytes = 4096 * mib})),
        sender_(channel, queue_.publisher()),
        payload_(channel.work) {
    client_.confirm();
  }

  void publish_and_confirm(std::size_t count) {
    for (; count > 0; --count) {
      sender_.send(payload_);
    }
    client_.confirm(warren::forever);
  }

  /// Each message gets a confirm of its own.
  std::size_t with_callbacks(std::size_t window, Nanos end) {
    std::size_t sent = 0;
    std::size_t confirmed = 0;
    const std::function<void()> send = [&] {
      sender_.send(payload_);
      ++sent;
      client_.confirm_async({}, [&](const std::optional<warren::Error>& failure) {
        confirmed += failure ? 0 : 1;
        if (!failure && now() < end) {
          send();
        } else if (failure || confirmed == sent) {
          client_.stop();
        }
      });
    };
    while (sent < window) {
      send();
    }
    client_.run();
    if (confirmed != sent) {
      throw std::runtime_error("a confirm failed");
    }
    return sent;
  }

  std::size_t run(std::size_t window, Nanos end) {
    if (window == windows[1].messages) {
      return with_callbacks(window, end);
    }
    std::size_t sent = 0;
    for (; sent == 0 || now() < end; sent += window) {
      publish_and_confirm(window);
    }
    return sent;
  }

  void remove() const { queue_.remove(); }

 private:
  warren::Client client_;
  warren::Queue queue_;
  Publishing sender_;
  Payload payload_;
};

std::vector<double> confirms(const Site& site, const std::optional<PeerSettings>& rabbitmq) {
  const Process daemon = start_warrend(site.dir);
  std::vector<double> figures;
  for (const Window& window : windows) {
    const auto measure = [&](const ConfirmedRun& run) {
      std::size_t count = 0;
      const double time =
          seconds_of([&] { count = run(window.messages, now() + site.scaled(2s)); });
      figures.push_back(static_cast<double>(count) / time);
    };
    const Channel channel = site.channel("confirmed-" + std::to_string(window.messages));
    if (rabbitmq) {
      measure(confirming_rabbitmq(channel, *rabbitmq));
    }
    DurablePublishing publisher(channel);
    measure(std::bind_front(&DurablePublishing::run, &publisher));
    publisher.remove();
  }
  return figures;
}

std::vector<double> replay(const Site& site) {
  const Channel channel = site.channel("replayed");
  const std::size_t count = site.scaled(1'000'000);
  {
    const Process daemon = start_warrend(site.dir);
    DurablePublishing(channel).publish_and_confirm(count);
  }
  std::filesystem::remove_all(broker_dir(site.dir));
  const Nanos start = now();
  const Process daemon = start_warrend(site.dir);
  const std::uint64_t ready = queue_of(channel).stats().ready;
  const double time = seconds(now() - start);
  if (ready != count) {
    throw std::runtime_error("the replay gave " + std::to_string(ready) + " messages");
  }
  Consuming receiver(channel);
  Payload payload(channel.work);
  for (std::size_t left = count; left > 0; --left) {
    receiver.receive([&](Body body) { payload.check(body); });
  }
  return {time};
}

}  // namespace

std::vector<Survey> durable_surveys(const PeerSettings& settings) {
  const auto rabbitmq = confirming_rabbitmq != nullptr && settings.rabbitmq_port != 0
                            ? std::optional(settings)
                            : std::nullopt;
  std::vector<Figure> figures;
  for (const Window& window : windows) {
    add_beside_rabbitmq(figures, window.name, "msg/s",
                        rabbitmq ? std::optional(at_least(window.times_rabbitmq)) : std::nullopt);
  }
  return {{"durable-confirms",
           "32 B messages to a durable queue that nobody consumes, each counted once it is synced",
           figures, [rabbitmq](const Site& site) { return confirms(site, rabbitmq); }},
          {"durable-replay",
           "A daemon starts with a million messages in its journal, which is in the page cache",
           {{"from start to first connection", "s", at_most(1)}},
           replay}};
}

}  // namespace bench
