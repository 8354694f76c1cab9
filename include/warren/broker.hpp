#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <warren/warren.hpp>

namespace warren {

enum class LogLevel : std::uint8_t { debug, info, warning, error };

struct BrokerOptions {
  /// The broker's directory, on a tmpfs; empty means `default_dir()`.
  std::filesystem::path dir{};
  /// A Unix group, by name or number, to admit beside the owner.
  std::string group{};
  /// The most memory for all queues; 0 means a quarter of RAM, or what the tmpfs has if less.
  std::size_t memory = 0;
  /// Discard the queues and exchanges that an earlier daemon left.
  bool reset = false;
  /// Called on the broker's thread; by default only errors go to stderr.
  std::function<void(LogLevel, std::string_view)> log{};
  /// Called on the broker's thread if it stops serving because its directory was deleted.
  std::function<void(const Error&)> on_failure{};
};

/// The daemon, on a thread of this process. It serves from construction to destruction, and leaves
/// the queues for the next daemon.
class Broker {
 public:
  explicit Broker(BrokerOptions options = {});
  /// A broker in a new directory, whatever `options.dir` says, which its destructor removes.
  static Broker temporary(BrokerOptions options = {});
  Broker(Broker&&) noexcept;
  Broker& operator=(Broker&&) noexcept;
  ~Broker();

  const std::filesystem::path& dir() const;
  Client connect(ConnectOptions options = {}) const;

 private:
  class Running;
  std::unique_ptr<Running> running_;
};

}  // namespace warren
