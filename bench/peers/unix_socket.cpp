// A stream socket: a call for each message sent, while a read takes all that have arrived.

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "method/process.hpp"
#include "peers/peer.hpp"

namespace bench {
namespace {

/// A socket on which `attach`, which is `bind` or `connect`, has been called. It lasts as long as
/// the measuring process.
int open_socket(const Channel& channel, decltype(&connect) attach) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  (channel.dir / channel.name).native().copy(address.sun_path, sizeof address.sun_path - 1);
  const auto fd = static_cast<int>(checked(socket(AF_UNIX, SOCK_STREAM, 0), "socket"));
  checked(attach(fd, reinterpret_cast<sockaddr*>(&address), sizeof address), address.sun_path);
  return fd;
}

class Sender {
 public:
  explicit Sender(const Channel& channel) : fd_(open_socket(channel, connect)), draft_(channel) {}

  void send(Payload& payload) {
    for (Body left = draft_.write(payload); !left.empty();) {
      left = left.subspan(checked(write(fd_, left.data(), left.size()), "write"));
    }
  }

 private:
  int fd_;
  Draft draft_;
};

class Receiver {
 public:
  explicit Receiver(const Channel& channel)
      : listener_(open_socket(channel, bind)),
        flags_(channel.work.spin ? MSG_DONTWAIT : 0),
        size_(channel.work.size),
        buffer_(size_ * std::max<std::size_t>(256 * kib / size_, 1)) {
    checked(listen(listener_, 1), "listen");
  }

  void receive(auto&& read) {
    if (fd_ < 0) {
      fd_ = static_cast<int>(checked(accept(listener_, nullptr, nullptr), "accept"));
    }
    while (filled_ < size_) {
      const ssize_t got = recv(fd_, &buffer_[filled_], buffer_.size() - filled_, flags_);
      if (got >= 0 || errno != EAGAIN) {
        filled_ += checked(got, "recv");
      }
    }
    std::size_t used = 0;
    for (; used + size_ <= filled_; used += size_) {
      read(Body(&buffer_[used], size_));
    }
    filled_ -= used;
    std::memmove(buffer_.data(), buffer_.data() + used, filled_);
  }

 private:
  int listener_;
  int fd_ = -1;
  int flags_;
  std::size_t size_;
  std::vector<std::byte> buffer_;
  std::size_t filled_ = 0;
};

const bool enrolled = enrol("unix-socket", [](const Work& work, const PeerSettings&) {
  return std::optional(contender_of<Ends<Sender, Receiver>>(work, nullptr));
});

}  // namespace
}  // namespace bench
