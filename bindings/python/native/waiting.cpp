#include "waiting.hpp"

#include <utility>

namespace warren::python {

namespace {

/// Taking the GIL more often than this would slow a spinning thread, and the others.
constexpr std::chrono::milliseconds between_looks{10};

thread_local bool refuses_to_wait = false;
thread_local bool request_is_interrupted = false;

struct WouldBlock : py::builtin_exception {
  WouldBlock() : builtin_exception("the call would have to wait") {}
  void set_error() const override { PyErr_SetString(PyExc_BlockingIOError, what()); }
};

/// Sets a flag for a scope.
class Raised {
 public:
  Raised(bool& flag, bool value) noexcept : flag_(flag), before_(std::exchange(flag, value)) {}
  Raised(Raised&&) = delete;
  ~Raised() { flag_ = before_; }

 private:
  bool& flag_;
  bool before_;
};

}  // namespace

void Waiting::take_gil() noexcept { restore_thread(std::exchange(released_, nullptr)); }

void Waiting::start_request() {
  if (request_is_interrupted) {
    throw Error(
        Errc::invalid_state,
        "a signal handler cannot declare, list or call while the thread that it interrupted "
        "is doing so; raise an exception or call stop, and do the rest afterwards");
  }
  is_request_ = true;
  release_gil();
}

void Waiting::throw_if_interrupted() const {
  if (interruption_) {
    std::rethrow_exception(interruption_);
  }
}

void Waiting::check(bool has_asked) {
  throw_if_interrupted();
  if (refuses_to_wait && !has_asked) {
    throw WouldBlock();
  }
  if (released_ == nullptr) {
    release_gil();
  }
  const auto now = std::chrono::steady_clock::now();
  if (now >= next_look_ &&
      std::exchange(next_look_, now + between_looks).time_since_epoch().count() != 0) {
    look_up();
  }
}

void Waiting::look_up() {
  const Gil gil;
  const Raised in_request(request_is_interrupted, request_is_interrupted || is_request_);
  const Raised patient(refuses_to_wait, false);
  try {
    if (PyErr_CheckSignals() != 0) {
      throw py::error_already_set();
    }
    if (closed_ != nullptr && *closed_) {
      throw Error(Errc::invalid_state, "the handle was closed while this call was waiting");
    }
  } catch (const std::exception&) {
    interrupt(std::current_exception());  // For a call that turns exceptions into codes.
    throw;
  }
}

py::object Waiting::refusing(const py::object& function) {
  const Raised refusal(refuses_to_wait, true);
  return invoke(function, py::tuple());
}

}  // namespace warren::python
