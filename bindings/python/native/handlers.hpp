#pragma once

// Python's functions, as the C++ client calls them: on any thread, and without the GIL.

#include <memory>
#include <warren/warren.hpp>

#include "handle.hpp"

namespace warren::python {

/// A function that the C++ client owns. Its `Client` shows it to the garbage collector.
class Callback : public Link {
 public:
  Callback(py::object function, std::string_view what);
  Callback(Callback&&) = delete;
  ~Callback();

  py::handle function() const noexcept { return function_; }

  /// Calls it with what `make_arguments` returns under the GIL.
  template <class MakeArguments>
  void notify(const MakeArguments& make_arguments) const {
    const Gil gil;
    try {
      call(make_arguments());
    } catch (const std::exception&) {
      fail();
    }
  }

  struct Role {
    Ack ack;
    bool serves;
    /// There is no `on_error` to show the traceback to.
    bool prints;
  };
  /// Calls it with a message, which it settles as a handler does.
  void handle(Delivery& delivery, Role role) const;

 private:
  py::object call(const py::tuple& arguments) const;
  static void fail();

  py::object function_;
};

/// The error as an exception, whose cause is what a handler raised if that is being handled.
py::object reported(const Error& error);

}  // namespace warren::python
