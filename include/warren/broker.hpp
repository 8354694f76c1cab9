#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include <warren/warren.hpp>

namespace warren {

enum class LogLevel : std::uint8_t { debug, info, warning, error };

struct BrokerOptions {
  /// The broker's directory, on a tmpfs; empty means `default_dir()`.
  std::filesystem::path dir{};
  /// The journal's directory, on a disk; empty means `$WARREN_DATA`, or else a directory for this
  /// broker under `$XDG_STATE_HOME/warren`.
  std::filesystem::path data{};
  /// A Unix group, by name or number, to admit beside the owner.
  std::string group{};
  /// The most memory for all queues; 0 means a quarter of RAM, or what the tmpfs has if less.
  std::size_t memory = 0;
  /// Discard the queues and exchanges that an earlier daemon left in `dir`. Durable queues then
  /// come back from the journal.
  bool reset = false;
  /// Start with what can be read of a damaged journal, and keep the original beside it.
  bool salvage = false;
  /// Called on one of the broker's threads at a time; by default only errors go to stderr.
  std::function<void(LogLevel, std::string_view)> log{};
  /// Called on the broker's thread if it stops serving because its directory was deleted.
  std::function<void(const Error&)> on_failure{};
  /// Called by the constructor, to declare things before any other process is served. What it
  /// throws stops the broker.
  std::function<void(const Client&)> prepare{};
  /// The URLs at which this process also serves, for `Client::status` to show.
  std::vector<std::string> listeners{};
};

/// The daemon, on a thread of this process. It serves from construction to destruction, and leaves
/// the queues for the next daemon.
class Broker {
 public:
  explicit Broker(BrokerOptions options = {});
  /// A broker in a new directory, whatever `options.dir` says, which its destructor removes. Its
  /// journal is in there too, unless `options.data` is set.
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
