#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <warren/warren.hpp>

#include "api/messages.hpp"
#include "durable/disk.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {

using namespace std::chrono_literals;

inline const QueueOptions durable{.durable = true};

/// The bodies of a queue's messages, which stay there.
Texts bodies_in(const Queue& queue);
std::string read_file(const std::filesystem::path& path);

/// A machine whose power can fail: a real `warrend`, its tmpfs directory, and a `Disk`.
class Host {
 public:
  /// Where the journal is in an `Image`.
  static constexpr const char* journal_name = "state/warren/journal";
  /// A disk with only this journal on it.
  static Image image_with(const std::string& journal);

  /// It is off at first.
  explicit Host(const Image& image = {});
  /// Prints the log if the test has failed.
  ~Host();

  Disk& disk() { return *disk_; }
  Child& daemon() { return *daemon_; }
  std::filesystem::path dir() const { return scratch_.path() / "broker"; }
  std::filesystem::path disk_root() const { return scratch_.path() / "disk"; }
  std::filesystem::path journal() const { return disk_root() / journal_name; }
  std::filesystem::path data() const { return journal().parent_path(); }
  /// What the latest daemon has written to stderr.
  std::string log() const { return read_file(scratch_.path() / "log"); }
  bool has_logged(std::string_view words) const { return log().find(words) != std::string::npos; }
  /// The journal's bytes that would outlast the power.
  std::string synced_journal() const;

  /// Starts a daemon and connects. Throws if the daemon ends instead.
  Client boot(const Texts& flags = {});
  Client connect() const { return warren::connect({.dir = dir(), .timeout = patience}); }
  /// Starts a daemon, and succeeds if that exits with 1 having logged each of `words`.
  ::testing::AssertionResult refuses(const Texts& flags, const Texts& words);

  /// Kills the daemon, and removes the tmpfs directory and all that was not synced.
  void lose_power();
  /// The same, leaving `image` on the disk.
  void lose_power(const Image& image);
  Client reboot();

  /// For later daemons. An empty value unsets the variable.
  std::map<std::string, std::string> environment;

 private:
  void start(const Texts& flags);

  ScratchDir scratch_;
  std::unique_ptr<Disk> disk_;
  std::unique_ptr<Child> daemon_;
};

/// A fixture with a running host and one client of it.
class HostTest : public ::testing::Test {
 public:
  /// Confirms, loses the power and starts again. Older handles are of no use afterwards.
  void confirm_and_reboot() {
    mq.confirm();
    mq = host.reboot();
  }
  Texts bodies_of(std::string_view queue) const { return bodies_in(mq.existing_queue(queue)); }

  Host host;
  Client mq = host.boot();
};

}  // namespace warren::test
