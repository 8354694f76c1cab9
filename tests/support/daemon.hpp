#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>
#include <warren/warren.hpp>

#include "support/child.hpp"
#include "support/eventually.hpp"
#include "support/scratch_dir.hpp"

namespace warren::test {

/// Replaces this process with `warrend`; for the body of a `Child`.
[[noreturn]] void exec_warrend(std::vector<std::string> arguments);

/// A real `warrend` in a directory of its own. The destructor ends it and removes everything; it
/// fails the test if the daemon had crashed, and prints the log if the test has failed.
class Daemon {
 public:
  /// Starts the daemon with `--dir` and `flags`.
  explicit Daemon(const std::vector<std::string>& flags = {});
  ~Daemon();

  /// The broker's directory, which the daemon creates.
  const std::filesystem::path& dir() const { return dir_; }
  /// The journal's directory, which is the daemon's `WARREN_DATA`. It is made when first needed.
  const std::filesystem::path& data() const { return data_; }
  /// The parent of both, where a test may keep files.
  const std::filesystem::path& scratch() const { return scratch_.path(); }
  /// Connects to `dir()`, with `patience` as the timeout unless `options` say otherwise.
  Client connect(ConnectOptions options = {.timeout = patience}) const;
  /// What every daemon of this directory has written to stderr.
  std::string log() const;

  /// Starts another after `kill` or `terminate`. It does not wait: `connect` and calls do.
  void start(const std::vector<std::string>& flags = {});
  void kill() { process().kill(); }
  /// SIGTERM; returns the exit status.
  int terminate();
  /// `kill`, then `start`.
  void restart(const std::vector<std::string>& flags = {});
  void suspend() { process().suspend(); }
  void resume() { process().resume(); }
  /// The latest daemon started.
  Child& process() { return *process_; }

 private:
  ScratchDir scratch_;
  std::filesystem::path dir_ = scratch_.path() / "broker";
  std::filesystem::path data_ = scratch_.path() / "data";
  std::filesystem::path log_ = scratch_.path() / "warrend.log";
  std::unique_ptr<Child> process_;
};

}  // namespace warren::test
