#pragma once

#include <chrono>
#include <exception>
#include <warren/wait_check.hpp>

#include "errors.hpp"

namespace warren::python {

/// Spans a call of the C++ client. It gives up the GIL as soon as the call has to wait, and lets
/// Python's signal handlers run meanwhile.
class Waiting final : public WaitCheck {
 public:
  /// The wait fails once `closed`, which is read under the GIL, is true.
  explicit Waiting(const bool* closed = nullptr) noexcept : closed_(closed) {}
  ~Waiting() {
    if (released_ != nullptr) {
      take_gil();
    }
  }

  static Waiting* innermost() noexcept { return static_cast<Waiting*>(current()); }

  /// Gives up the GIL now, for a call that is slow or takes locks.
  void release_gil() noexcept { released_ = PyEval_SaveThread(); }
  /// The same for a call that may ask the daemon or a responder. Those cannot nest.
  void start_request();

  /// Has the next check throw `error`.
  void interrupt(std::exception_ptr error) noexcept { interruption_ = std::move(error); }
  void throw_if_interrupted() const;

  void check(bool has_asked) override;

  /// Calls `function`, in which a wait for room raises `BlockingIOError`.
  static py::object refusing(const py::object& function);

 private:
  void take_gil() noexcept;
  void look_up();

  const bool* closed_;
  PyThreadState* released_ = nullptr;
  bool is_request_ = false;
  std::chrono::steady_clock::time_point next_look_{};
  std::exception_ptr interruption_;
};

}  // namespace warren::python
