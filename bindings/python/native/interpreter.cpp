#include "interpreter.hpp"

#include <unistd.h>

#include <atomic>
#include <string>
#include <thread>

namespace warren::python {

namespace {

std::atomic<std::thread::id> exiting_thread;

[[noreturn]] void park() {
  for (;;) {
    ::pause();
  }
}

/// `function` is of the C API, so only that unwinding leaves it without returning.
template <class Function>
auto parking_at_exit(const Function& function) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      if (!returned) {
        park();
      }
    }
  } guard;
  const auto result = function();
  guard.returned = true;
  return result;
}

void park_if_python_has_ended() {
  if (Py_IsInitialized() == 0 && exiting_thread != std::this_thread::get_id()) {
    park();
  }
}

/// Gives one of the library's threads the same Python state, and so `threading.local`, for life.
class Residence {
 public:
  Residence() : outside_(parking_at_exit(PyGILState_Ensure)), state_(PyEval_SaveThread()) {}
  Residence(Residence&&) = delete;
  ~Residence() {
    park_if_python_has_ended();
    restore_thread(state_);
    PyGILState_Release(outside_);
  }

 private:
  PyGILState_STATE outside_;
  PyThreadState* state_;
};

}  // namespace

py::object package(const char* module, const char* name) {
  const std::string path = std::string("warren.") + module;
  return checked(parking_at_exit([&] { return PyImport_ImportModule(path.c_str()); })).attr(name);
}

Gil::Gil() {
  park_if_python_has_ended();
  if (PyGILState_GetThisThreadState() == nullptr) {
    static thread_local const Residence residence;
  }
  state_ = parking_at_exit(PyGILState_Ensure);
}

Gil::~Gil() {
  park_if_python_has_ended();
  PyGILState_Release(state_);
}

void restore_thread(PyThreadState* state) {
  parking_at_exit([&] { return PyEval_RestoreThread(state), true; });
}

py::object invoke(py::handle function, const py::tuple& arguments, py::handle keywords) {
  return checked(parking_at_exit(
      [&] { return PyObject_Call(function.ptr(), arguments.ptr(), keywords.ptr()); }));
}

void note_exit() { exiting_thread = std::this_thread::get_id(); }

}  // namespace warren::python
