#include "rows/catalogue.hpp"
#include "rows/endpoints.hpp"

namespace bench {
namespace {

using enum Metric;

constexpr std::size_t batch_size = 64;

class QueuePublishing {
 public:
  explicit QueuePublishing(const Channel& channel) : queue_(queue_of(channel)), draft_(channel) {}

  void send(Payload& payload) { queue_.publish(draft_.write(payload)); }

 private:
  warren::Queue queue_;
  Draft draft_;
};

class BatchPublishing {
 public:
  explicit BatchPublishing(const Channel& channel)
      : publisher_(prepared(queue_of(channel).publisher())),
        size_(channel.work.size),
        drafts_(batch_size * size_) {
    for (std::size_t i = 0; i < batch_size; ++i) {
      bodies_.at(i) = {&drafts_[i * size_], size_};
    }
  }

  void send(Payload& payload) {
    payload.write(&drafts_[gathered_ * size_]);
    if (++gathered_ == batch_size) {
      flush();
    }
  }

  void flush() { publisher_.publish_batch(std::span(bodies_).first(std::exchange(gathered_, 0))); }

 private:
  warren::Publisher publisher_;
  std::size_t size_;
  std::vector<std::byte> drafts_;
  std::array<warren::Bytes, batch_size> bodies_;
  std::size_t gathered_ = 0;
};

/// Takes all that is ready, and waits in `receive` when nothing is.
class BatchConsuming : Consuming {
 public:
  using Consuming::Consuming;

  void receive(auto&& read) {
    const std::size_t count = consumer_.try_receive(batch_);
    for (warren::Delivery& delivery : std::span(batch_).first(count)) {
      settle(delivery, read);
    }
    if (count == 0) {
      Consuming::receive(read);
    }
  }

 private:
  std::array<warren::Delivery, batch_size> batch_;
};

Work stream_of(std::size_t size) { return {.shape = Shape::stream, .size = size}; }

/// warren waits in its default way; peers poll, where that is their best.
Trial stream(std::size_t size, Nanos duration, const Target& beside_aeron = {}) {
  Work for_peers = stream_of(size);
  for_peers.spin = true;
  return {"stream-" + size_name(size),
          "One producer to one consumer; warren has a call and an ack for each message",
          duration,
          {{"warren",
            through_warren(stream_of(size)),
            {{rate, "aeron", beside_aeron}, {rate, "aeron-no-pause"}}}},
          for_peers};
}

Row batches(std::size_t size, const Target& beside_aeron) {
  return {"warren-batch",
          through_warren<BatchPublishing, BatchConsuming>(stream_of(size)),
          {{rate, "aeron", beside_aeron}}};
}

Trial small_messages() {
  Trial trial = stream(32, 18s, at_least(1));
  trial.rows.push_back(batches(32, at_least(2)));
  trial.rows.push_back({"warren-queue-publish",
                        through_warren<QueuePublishing>(stream_of(32)),
                        {{rate, "aeron", at_least(0.35)}}});
  return trial;
}

Trial kibibyte_messages() {
  const Target twice_when_near{.upper = false, .near = 2};
  Trial trial = stream(kib, 10s, twice_when_near);
  trial.rows.push_back(batches(kib, twice_when_near));
  trial.rows.push_back({"warren-loan", through_warren<Lending>(stream_of(kib)), {{rate, "aeron"}}});
  return trial;
}

}  // namespace

std::vector<Trial> stream_trials() {
  return {small_messages(),    stream(256, 4s),      kibibyte_messages(),
          stream(4 * kib, 4s), stream(32 * kib, 4s), stream(mib, 4s)};
}

}  // namespace bench
