// Aeron IPC through its C API, at its best: an exclusive publication, messages built in place with
// try_claim, and the image polled directly.

#include <aeronc.h>
#include <concurrent/aeron_atomic.h>
extern "C" {
#include <aeron_agent.h>
}

#include <stdexcept>
#include <utility>

#include "method/process.hpp"
#include "peers/peer.hpp"

namespace bench {
namespace {

constexpr std::size_t mtu = 65504;
constexpr std::size_t largest_claim = mtu - 32;

// These settings gave the highest rates in a sweep. A stream needs long terms and a driver that
// raises the publisher's limit often; otherwise the driver had better keep off the two cores.
constexpr Nanos best_pause = 30us;

bool is_stream(const Work& work) { return work.shape == Shape::stream; }

Process start_driver(const std::filesystem::path& dir, std::span<const Work> works) {
  const auto log = dir / "aeronmd.log";
  const bool streams = std::ranges::any_of(works, is_stream);
  Process driver = Process::exec(
      {AERONMD_PATH},
      {"AERON_DIR=" + (dir / "aeron").native(), "AERON_THREADING_MODE=SHARED",
       "AERON_SHARED_IDLE_STRATEGY=sleep-ns",
       streams ? "AERON_SHARED_IDLE_STRATEGY_INIT_ARGS=500us"
               : "AERON_SHARED_IDLE_STRATEGY_INIT_ARGS=4ms",
       streams ? "AERON_IPC_TERM_BUFFER_LENGTH=64m" : "AERON_IPC_TERM_BUFFER_LENGTH=16m",
       "AERON_TERM_BUFFER_SPARSE_FILE=false", "AERON_IPC_MTU_LENGTH=" + std::to_string(mtu)},
      log);
  await_start(driver, log, [&] { return exists(dir / "aeron" / "cnc.dat"); });
  return driver;
}

int succeeded(int result) {
  if (result < 0) {
    throw std::runtime_error(std::string("Aeron: ") + aeron_errmsg());
  }
  return result;
}

/// The process's one client, which lasts as long as it does.
aeron_t* client(const Channel& channel) {
  static aeron_t* const made = [&] {
    aeron_context_t* context = nullptr;
    aeron_t* aeron = nullptr;
    succeeded(aeron_context_init(&context));
    succeeded(aeron_context_set_dir(context, (channel.dir / "aeron").c_str()));
    succeeded(aeron_context_set_pre_touch_mapped_memory(context, true));
    succeeded(aeron_init(&aeron, context));
    succeeded(aeron_start(aeron));
    return aeron;
  }();
  return made;
}

void await(auto ready) {
  while (!ready()) {
    std::this_thread::sleep_for(1ms);
  }
}

class Sender {
 public:
  Sender(const Channel& channel, Nanos /*pause*/) : draft_(channel) {
    aeron_async_add_exclusive_publication_t* adding = nullptr;
    succeeded(aeron_async_add_exclusive_publication(&adding, client(channel), "aeron:ipc",
                                                    channel.number));
    await([&] { return succeeded(aeron_async_add_exclusive_publication_poll(&out_, adding)); });
  }

  void send(Payload& payload) {
    if (payload.size() > largest_claim) {
      const Body body = draft_.write(payload);
      const auto* data = reinterpret_cast<const std::uint8_t*>(body.data());
      return insist([&] {
        return aeron_exclusive_publication_offer(out_, data, body.size(), nullptr, nullptr);
      });
    }
    aeron_buffer_claim_t claim;
    insist([&] { return aeron_exclusive_publication_try_claim(out_, payload.size(), &claim); });
    payload.write(reinterpret_cast<std::byte*>(claim.data));
    aeron_buffer_claim_commit(&claim);
  }

 private:
  static void insist(auto attempt) {
    for (std::int64_t result = attempt(); result < 0; result = attempt()) {
      succeeded(result <= AERON_PUBLICATION_CLOSED ? -1 : 0);
      // Only the driver can lift back-pressure, and it may be waiting for this core.
      std::this_thread::yield();
    }
  }

  aeron_exclusive_publication_t* out_ = nullptr;
  Draft draft_;
};

class Receiver {
 public:
  Receiver(const Channel& channel, Nanos pause) : spins_(channel.work.spin), pause_(pause) {
    aeron_async_add_subscription_t* adding = nullptr;
    succeeded(aeron_async_add_subscription(&adding, client(channel), "aeron:ipc", channel.number,
                                           nullptr, nullptr, nullptr, nullptr));
    await([&] { return succeeded(aeron_async_add_subscription_poll(&in_, adding)); });
    succeeded(aeron_idle_strategy_backoff_state_init(
        &back_off_, AERON_IDLE_STRATEGY_BACKOFF_MAX_SPINS, AERON_IDLE_STRATEGY_BACKOFF_MAX_YIELDS,
        AERON_IDLE_STRATEGY_BACKOFF_MIN_PARK_PERIOD_NS,
        AERON_IDLE_STRATEGY_BACKOFF_MAX_PARK_PERIOD_NS));
    if (channel.work.size > largest_claim) {
      succeeded(aeron_image_fragment_assembler_create(&assembler_, assembled, this));
    }
  }

  template <class Read>
  void receive(Read read) {
    if (image_ == nullptr) {
      await([&] { return (image_ = aeron_subscription_image_at_index(in_, 0)) != nullptr; });
    }
    if (assembler_ == nullptr) {
      return poll(deliver<Read>, &read);
    }
    for (waiting_ = {deliver<Read>, &read}; waiting_.read != nullptr;) {
      poll(aeron_image_fragment_assembler_handler, assembler_, 1);
    }
    waiting_ = {};
  }

 private:
  template <class Read>
  static void deliver(void* read, const std::uint8_t* data, std::size_t size, aeron_header_t*) {
    (*static_cast<Read*>(read))(Body(reinterpret_cast<const std::byte*>(data), size));
  }

  static void assembled(void* self, const std::uint8_t* data, std::size_t size,
                        aeron_header_t* header) {
    const auto [handler, read] = std::exchange(static_cast<Receiver*>(self)->waiting_, {});
    handler(read, data, size, header);
  }

  void poll(aeron_fragment_handler_t handler, void* context, int limit = 256) {
    int fragments = 0;
    while (fragments == 0) {
      fragments = succeeded(aeron_image_poll(image_, handler, context, limit));
      if (!spins_) {
        aeron_idle_strategy_backoff_idle(back_off_, fragments);
      } else if (pause_ > 0ns && fragments < limit) {
        // Reading at the writer's heels takes each cache line from it before it is full.
        for (const Nanos until = now() + pause_; now() < until;) {
          relax();
        }
      } else if (fragments == 0) {
        relax();
      }
    }
  }

  struct Waiting {
    aeron_fragment_handler_t handler = nullptr;
    void* read = nullptr;
  };

  bool spins_;
  Nanos pause_;
  aeron_subscription_t* in_ = nullptr;
  aeron_image_t* image_ = nullptr;
  aeron_image_fragment_assembler_t* assembler_ = nullptr;
  Waiting waiting_;
  void* back_off_ = nullptr;
};

std::optional<Contender> at_its_best(const Work& work, const PeerSettings&) {
  return contender_of<Ends<Sender, Receiver>>(work, start_driver,
                                              is_stream(work) ? best_pause : 0ns);
}

/// The pause delays a lone message by as much, so this is a consumer that also minds its latency.
std::optional<Contender> without_pause(const Work& work, const PeerSettings&) {
  if (!is_stream(work) || work.size > kib) {
    return std::nullopt;
  }
  return contender_of<Ends<Sender, Receiver>>(work, start_driver, 0ns);
}

const bool enrolled = enrol("aeron", at_its_best) && enrol("aeron-no-pause", without_pause);

}  // namespace
}  // namespace bench
