#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "amqp/options.hpp"

namespace warren::amqp {

/// Serves AMQP 0-9-1 from threads of its own, as a set of ordinary clients of a broker.
class Listener {
 public:
  /// Takes the ports. Connections wait until `start`.
  explicit Listener(ListenerOptions options);
  Listener(Listener&&) = delete;
  /// Closes each connection with 320 CONNECTION_FORCED, and requeues what it held. That needs the
  /// broker, so destroy this first.
  ~Listener();

  /// The port of each of the options' endpoints, in their order.
  std::vector<std::uint16_t> ports() const;

  /// Declares the `amq.*` exchanges in the broker in `dir`, and starts to serve it.
  void start(const std::filesystem::path& dir);

 private:
  class Running;
  std::unique_ptr<Running> running_;
};

}  // namespace warren::amqp
