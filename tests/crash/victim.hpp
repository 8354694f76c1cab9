#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "crash/tracee.hpp"
#include "support/child.hpp"

namespace warren::test {

/// Marks the part of a victim's script that is swept.
void stepped(const std::function<void()>& operation);

/// A traced child that runs a script. Once constructed, it stands at the start of `stepped`.
class Victim {
 public:
  /// `when_blocked` is called, perhaps many times, while the stepped part is in a system call.
  Victim(
      const std::filesystem::path& broker_dir, const std::function<void()>& script,
      const std::function<void()>& when_blocked = [] {});

  std::vector<Point> survey() { return tracee_.survey(finish_); }
  /// False if the stepped part ends first.
  bool run_to(const Point& point) { return tracee_.run_to(point, finish_); }
  void kill();
  /// Lets it run the rest of its script.
  Child& resume();

 private:
  Child process_;
  Tracee tracee_;
  Tracee::Finish finish_;
};

}  // namespace warren::test
