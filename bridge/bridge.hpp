#pragma once

#include <memory>
#include <warren/broker.hpp>

#include "bridge/options.hpp"

namespace warren::bridge {

/// Throws `Errc::invalid_argument` if the password or the files of TLS cannot be read.
void check_credentials(const Options& options);

/// Carries messages between a local broker and an AMQP one, on a thread of its own, from
/// construction to destruction. It outlasts any failure of either broker or of the link.
class Bridge {
 public:
  /// Declares the local end, and so from now on keeps what is published there. It throws if that
  /// fails, and as `check_credentials` does. The options are `complete`.
  Bridge(Options options, ConnectOptions local, decltype(BrokerOptions::log) log);
  Bridge(Bridge&&) = delete;
  /// Gives the messages in flight two seconds to be settled.
  ~Bridge();

 private:
  class Running;
  std::unique_ptr<Running> running_;
};

}  // namespace warren::bridge
