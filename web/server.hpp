#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "net/address.hpp"
#include "web/options.hpp"

namespace warren::web {

/// Serves the page and the metrics from a thread of its own, which only reads the broker's shared
/// memory. So the daemon never waits for it.
class Server {
 public:
  /// Takes the port. Connections wait until `start`.
  Server(const net::Address& address, Access access);
  Server(Server&&) = delete;
  ~Server();

  /// Such as "http://127.0.0.1:9476/".
  std::string url() const;
  bool is_on_loopback() const;

  void start(const std::filesystem::path& dir);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace warren::web
