// iceoryx 2, with messages built in loaned chunks and a publisher that waits for a slow subscriber.

extern "C" {
#include <iceoryx_binding_c/api.h>
}
#include <unistd.h>

#include <fstream>
#include <stdexcept>

#include "method/process.hpp"
#include "peers/peer.hpp"

namespace bench {
namespace {

std::size_t capacity_for(const Work& work) {
  return work.shape == Shape::round_trip ? 1
                                         : std::clamp<std::size_t>(16 * mib / work.size, 4, 256);
}

/// A host has one RouDi, at fixed paths. If another holds them ours exits, and nothing connects.
Process start_roudi(const std::filesystem::path& dir, std::span<const Work> works) {
  std::map<std::size_t, std::size_t> chunks;
  for (const Work& work : works) {
    chunks[work.size] += capacity_for(work) + 4;
  }
  const auto config_path = dir / "roudi.toml";
  const auto log = dir / "roudi.log";
  std::ofstream config(config_path);
  config << "[general]\nversion = 1\n[[segment]]\n";
  for (const auto& [size, count] : chunks) {
    config << "[[segment.mempool]]\nsize = " << size << "\ncount = " << count << '\n';
  }
  config.close();
  Process roudi = Process::exec({ROUDI_PATH, "-m", "off", "-c", config_path}, {}, log);
  await_start(roudi, log, [&] { return text_of(log).find("RouDi is ready") != std::string::npos; });
  return roudi;
}

void join_roudi() {
  iox_set_loglevel(Iceoryx_LogLevel_Error);
  iox_runtime_init(("bench-" + std::to_string(getpid())).c_str());
}

class Sender {
 public:
  explicit Sender(const Channel& channel) {
    join_roudi();
    iox_pub_options_t options;
    iox_pub_options_init(&options);
    options.subscriberTooSlowPolicy = ConsumerTooSlowPolicy_WAIT_FOR_CONSUMER;
    publisher_ = iox_pub_init(&storage_, "bench", channel.name.c_str(), "data", &options);
    while (!iox_pub_has_subscribers(publisher_)) {
      std::this_thread::sleep_for(1ms);
    }
  }

  void send(Payload& payload) {
    void* chunk = nullptr;
    if (iox_pub_loan_chunk(publisher_, &chunk, static_cast<std::uint32_t>(payload.size())) !=
        AllocationResult_SUCCESS) {
      throw std::runtime_error("iceoryx has no chunk to lend");
    }
    payload.write(static_cast<std::byte*>(chunk));
    iox_pub_publish_chunk(publisher_, chunk);
  }

 private:
  iox_pub_storage_t storage_{};
  iox_pub_t publisher_;
};

class Subscriber {
 public:
  explicit Subscriber(const Channel& channel) : size_(channel.work.size) {
    join_roudi();
    iox_sub_options_t options;
    iox_sub_options_init(&options);
    options.queueCapacity = capacity_for(channel.work);
    options.queueFullPolicy = QueueFullPolicy_BLOCK_PRODUCER;
    subscriber_ = iox_sub_init(&storage_, "bench", channel.name.c_str(), "data", &options);
    if (!channel.work.spin) {
      wait_set_ = iox_ws_init(&wait_set_storage_);
      iox_ws_attach_subscriber_state(wait_set_, subscriber_, SubscriberState_HAS_DATA, 0, nullptr);
    }
  }

  void receive(auto&& read) {
    const void* chunk = nullptr;
    while (iox_sub_take_chunk(subscriber_, &chunk) != ChunkReceiveResult_SUCCESS) {
      wait();
    }
    read(Body(static_cast<const std::byte*>(chunk), size_));
    iox_sub_release_chunk(subscriber_, chunk);
  }

 private:
  void wait() {
    if (wait_set_ == nullptr) {
      return relax();
    }
    iox_notification_info_t notification = nullptr;
    std::uint64_t missed = 0;
    iox_ws_wait(wait_set_, &notification, 1, &missed);
  }

  std::size_t size_;
  iox_sub_storage_t storage_{};
  iox_sub_t subscriber_;
  iox_ws_storage_t wait_set_storage_{};
  iox_ws_t wait_set_ = nullptr;
};

const bool enrolled = enrol("iceoryx", [](const Work& work, const PeerSettings&) {
  return std::optional(work.queues == 1
                           ? contender_of<Ends<Sender, Subscriber>>(work, start_roudi)
                           : contender_of<Ends<Sender, EachCopy<Subscriber>>>(work, start_roudi));
});

}  // namespace
}  // namespace bench
