// The least that a round trip can take if both sides sleep: a word, a wake and a wait.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "peers/peer.hpp"

namespace bench {
namespace {

struct Mailbox {
  std::uint32_t letters;
  alignas(8) std::array<std::byte, 32> body;
};

class Sender {
 public:
  explicit Sender(const Channel& channel) : box_(*reinterpret_cast<Mailbox*>(channel.scratch)) {}

  void send(Payload& payload) {
    payload.write(box_.body.data());
    std::atomic_ref(box_.letters).store(++sent_, std::memory_order_release);
    syscall(SYS_futex, &box_.letters, FUTEX_WAKE, 1);
  }

 private:
  Mailbox& box_;
  std::uint32_t sent_ = 0;
};

class Receiver {
 public:
  explicit Receiver(const Channel& channel) : box_(*reinterpret_cast<Mailbox*>(channel.scratch)) {}

  void receive(auto&& read) {
    while (std::atomic_ref(box_.letters).load(std::memory_order_acquire) == seen_) {
      syscall(SYS_futex, &box_.letters, FUTEX_WAIT, seen_, nullptr);
    }
    ++seen_;
    read(box_.body);
  }

 private:
  Mailbox& box_;
  std::uint32_t seen_ = 0;
};

std::optional<Contender> contender(const Work& work, const PeerSettings&) {
  if (work.shape != Shape::round_trip || work.spin || work.size != sizeof(Mailbox::body)) {
    return std::nullopt;
  }
  return contender_of<Ends<Sender, Receiver>>(work, nullptr);
}

const bool enrolled = enrol("futex", contender);

}  // namespace
}  // namespace bench
