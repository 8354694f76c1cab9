#pragma once

#include "amqp/listener.hpp"
#include "amqp/login.hpp"
#include "amqp/wire_peer.hpp"
#include "support/daemon_test.hpp"

namespace warren::amqp {

/// A listener in this process, for a real daemon in another, which a test may so stop on its own.
class ListenerTest : public test::DaemonTest {
 public:
  /// It admits everybody, unless `options` say otherwise.
  void listen(ListenerOptions options = {}) {
    options.endpoints = {{.port = 0}};
    if (!options.refuse_login) {
      options.refuse_login = [](const Login&) { return std::nullopt; };
    }
    listener.emplace(std::move(options)).start(daemon.dir());
  }
  std::uint16_t port() {
    if (!listener) {
      listen();
    }
    return listener->ports().front();
  }
  WirePeer open() { return WirePeer::open(port()); }

  static void consume(WirePeer& peer, std::string_view queue, std::uint16_t channel = 1) {
    peer.call<BasicConsumeOk>(channel, BasicConsume{0, queue, "", false, false, false, false, {}});
  }
  /// Returns once the listener has handled all that came before on that channel.
  static void ping(WirePeer& peer, std::uint16_t channel = 1) {
    peer.call<ChannelFlowOk>(channel, ChannelFlow{true});
  }

  std::optional<Listener> listener;
};

}  // namespace warren::amqp
