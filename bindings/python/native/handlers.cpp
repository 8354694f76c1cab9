#include "handlers.hpp"

#include "arguments.hpp"
#include "delivery.hpp"

namespace warren::python {

namespace {

/// What a handler raised, on its way through the C++ client.
struct HandlerFailure : std::runtime_error {
  explicit HandlerFailure(const py::error_already_set& error)
      : runtime_error(invoke("_failures", "describe", error.value()).cast<std::string>()),
        cause(error.value().inc_ref().ptr(), [](PyObject* raised) {
          const Gil gil;
          Py_DECREF(raised);
        }) {}

  std::shared_ptr<PyObject> cause;
};

/// The exception that is being handled, as Python's.
py::error_already_set current_error() {
  set_python_error();
  const py::error_already_set error;
  if (error.trace()) {
    PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
  }
  return error;
}

/// Has `run` or `poll` raise the error, unless this is one of the library's threads.
bool pass_to_loop(const py::error_already_set& error) {
  Waiting* const loop = Waiting::innermost();
  if (loop != nullptr) {
    loop->interrupt(std::make_exception_ptr(error));
  }
  return loop != nullptr;
}

/// Whether the error is one like KeyboardInterrupt, which asks for the loop to end.
bool is_interruption(const py::error_already_set& error) { return !error.matches(PyExc_Exception); }

[[noreturn]] void fail_message(Delivery& delivery, Held& held, Callback::Role role) {
  const py::error_already_set error = current_error();
  if (is_interruption(error) && pass_to_loop(error)) {
    if (held.is_unsettled()) {
      held.can_come_back() ? held.release() : held.ack();
    }
    throw std::runtime_error("interrupted");
  }
  const HandlerFailure failure(error);
  if (role.prints) {
    unraisable([&] { invoke("_failures", "show", error.value()); });
  }
  if (held.has_views()) {
    invoke("_failures", "drop_locals", error.value());
  }
  if (!held.is_unsettled()) {
    // The handler has seen to it.
  } else if (!held.has_views()) {
    delivery = std::move(held.native());
  } else if (role.serves && !held.native().reply_to().empty()) {
    held.native().fail_call(failure.what());
    held.ack();
  } else {
    held.can_come_back() ? held.retry({}, failure.what()) : held.ack();
  }
  throw HandlerFailure(failure);
}

}  // namespace

Callback::Callback(py::object function, std::string_view what) : function_(std::move(function)) {
  if (PyCallable_Check(function_.ptr()) == 0) {
    refuse_type(what, "callable", function_);
  }
  if (py::module_::import("inspect").attr("iscoroutinefunction")(function_).cast<bool>()) {
    throw py::type_error(std::string(what) +
                         " cannot be async; use `async for` on a consumer, or await the call");
  }
}

Callback::~Callback() {
  const Gil gil;
  unlink();
  function_ = {};
}

py::object Callback::call(const py::tuple& arguments) const {
  py::object result = invoke(py::object(function_), arguments);
  if (PyCoro_CheckExact(result.ptr()) || PyGen_Check(result.ptr()) ||
      PyAsyncGen_CheckExact(result.ptr())) {
    throw py::type_error(
        "the function returned a coroutine or generator, which nothing would run; use `async for` "
        "on a consumer");
  }
  return result;
}

void Callback::fail() {
  py::error_already_set error = current_error();
  if (!is_interruption(error) || !pass_to_loop(error)) {
    throw HandlerFailure(error);
  }
}

void Callback::handle(Delivery& delivery, Role role) const {
  const Gil gil;
  const py::object boxed = box<Held>(std::move(delivery), role.ack);
  Held& held = unbox<Held>(boxed);
  try {
    const py::object result = call(py::make_tuple(boxed));
    if (role.serves && !result.is_none()) {
      const Body reply(result);
      if (!held.native().reply_to().empty()) {
        held.native().reply(reply.bytes());
      }
    }
  } catch (const std::exception&) {
    fail_message(delivery, held, role);
  }
  if (held.is_unsettled()) {
    held.ack();
  }
  // A loop with a backlog never waits, and a handler that is built in never looks for signals.
  if (PyErr_CheckSignals() != 0) {
    pass_to_loop(py::error_already_set());
  }
  if (const Waiting* loop = Waiting::innermost()) {
    loop->throw_if_interrupted();
  }
}

py::object reported(const Error& error) {
  py::object exception = exception_of(error);
  try {
    if (const auto handled = std::current_exception(); handled && error.code() == Errc::handler) {
      std::rethrow_exception(handled);
    }
  } catch (const HandlerFailure& failure) {
    exception.attr("__cause__") = py::handle(failure.cause.get());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its text is in `error`
  }
  return exception;
}

}  // namespace warren::python
