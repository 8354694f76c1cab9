#include "amqp/wire_peer.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "support/eventually.hpp"

namespace warren::amqp {

namespace {

constexpr int patience_ms = std::chrono::milliseconds(test::patience).count();

bool is_ready(const shm::File& socket, short event, int wait_ms) {
  pollfd wanted{socket.fd(), event, 0};
  // libFuzzer's alarm interrupts it.
  return TEMP_FAILURE_RETRY(::poll(&wanted, 1, wait_ms)) > 0;
}

}  // namespace

std::string frame_of(const Frame& frame) {
  Buffer out;
  put_frame(out, frame);
  return std::string(out.view());
}

std::string header_frame(std::uint16_t channel, std::uint64_t body_bytes,
                         const Properties& properties) {
  Buffer payload;
  put(payload, std::uint32_t{basic_class} << 16);
  put(payload, body_bytes);
  properties.encode(payload);
  return frame_of({FrameType::header, channel, payload.view()});
}

std::string publish_frames(std::uint16_t channel, std::string_view queue, std::string_view body,
                           const Properties& properties) {
  Buffer out;
  put_method(out, channel, BasicPublish{0, "", queue, false, false});
  put_content(out, channel, WirePeer::Terms().frame_max, [&] { properties.encode(out); }, body);
  return std::string(out.view());
}

WirePeer::WirePeer(std::uint16_t port) : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  const int on = 1;
  if (::setsockopt(socket_.fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      ::connect(socket_.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot reach the listener");
  }
}

WirePeer WirePeer::open(std::uint16_t port) {
  WirePeer peer(port);
  peer.greet({});
  peer.tune({});
  peer.expect<ConnectionOpenOk>();
  peer.call<ChannelOpenOk>(1, ChannelOpen{});
  return peer;
}

void WirePeer::greet(const Terms& terms) {
  write(protocol_header);
  expect<ConnectionStart>();
  Buffer table;
  const Value capabilities = Value::table({{"connection.blocked", true},
                                           {"consumer_cancel_notify", true},
                                           {"authentication_failure_close", true}});
  send(0, ConnectionStartOk{put_table(table, {{"capabilities", capabilities}}),
                            "PLAIN",
                            {'\0' + terms.user + '\0' + "secret"},
                            "en_US"});
}

void WirePeer::tune(const Terms& terms) {
  expect<ConnectionTune>();
  write(frame_of(0, ConnectionTuneOk{terms.channel_max, terms.frame_max, terms.heartbeat}) +
        frame_of(0, ConnectionOpen{"/", "", false}));
}

std::size_t WirePeer::write_some(std::string_view bytes, int wait_ms) {
  std::size_t written = 0;
  while (written < bytes.size() && is_ready(socket_, POLLOUT, wait_ms)) {
    const ssize_t sent = ::send(socket_.fd(), bytes.data() + written, bytes.size() - written,
                                MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) {
      break;
    }
    written += std::max<ssize_t>(sent, 0);
  }
  return written;
}

void WirePeer::write(std::string_view bytes) {
  if (write_some(bytes, patience_ms) != bytes.size()) {
    throw std::runtime_error("the listener does not read");
  }
}

void WirePeer::end_output() { ::shutdown(socket_.fd(), SHUT_WR); }

bool WirePeer::fill() {
  input_.erase(0, std::exchange(used_, 0));
  if (!is_ready(socket_, POLLIN, patience_ms)) {
    throw std::runtime_error("the listener says nothing");
  }
  std::array<char, 65536> room;
  const ssize_t got = ::recv(socket_.fd(), room.data(), room.size(), 0);
  input_.append(room.data(), std::max<ssize_t>(got, 0));
  return got > 0;
}

std::optional<Frame> WirePeer::next() {
  do {
    std::string_view unread = std::string_view(input_).substr(used_);
    if (const auto frame = take_frame(unread, SIZE_MAX)) {
      used_ = input_.size() - unread.size();
      return frame;
    }
  } while (fill());
  return std::nullopt;
}

Frame WirePeer::expect_frame(MethodId method) {
  std::optional<Frame> frame = next();
  while (frame && frame->type == FrameType::heartbeat) {
    frame = next();
  }
  if (!frame) {
    throw std::runtime_error(fmt::format("the stream ended before method {:#x}", method));
  }
  if (frame->method() != method) {
    throw std::runtime_error(
        fmt::format("wanted method {:#x}, got {:?}", method, frame->payload.substr(0, 300)));
  }
  return *frame;
}

std::string WirePeer::body() {
  const auto header = ContentHeader::decode(expect_frame(no_method).payload);
  properties_ = header.properties;
  std::string whole;
  while (whole.size() < header.body_bytes) {
    whole += expect_frame(no_method).payload;
  }
  return whole;
}

std::string WirePeer::rest() {
  while (fill()) {
  }
  return std::exchange(input_, {});
}

}  // namespace warren::amqp
