#pragma once

#include <chrono>

namespace warren {

/// Lets a language's runtime look after a thread that waits: give up its lock, run its signal
/// handlers, or cancel the wait. It applies to the thread that made it, for as long as it lives and
/// no newer one does.
class WaitCheck {
 public:
  /// The longest that the thread sleeps between two checks.
  static constexpr std::chrono::milliseconds interval{100};

  WaitCheck() noexcept : outer_(current_) { current_ = this; }
  WaitCheck(WaitCheck&&) = delete;

  /// This thread's, or null.
  static WaitCheck* current() noexcept { return current_; }

  /// Called before each sleep, between spins, and when a handler has thrown. What it throws comes
  /// out of the call that was waiting, which has then published or received nothing more. If it
  /// `has_asked` the daemon for something, that may still be done.
  virtual void check(bool has_asked) = 0;

 protected:
  ~WaitCheck() { current_ = outer_; }

 private:
  // NOLINTNEXTLINE(readability-identifier-naming): it is private, like those with the suffix
  static inline thread_local WaitCheck* current_ = nullptr;
  WaitCheck* outer_;
};

}  // namespace warren
