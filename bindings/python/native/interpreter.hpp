#pragma once

// The ways into Python. At its exit, Python unwinds any other thread that wants the GIL, which
// would abort the process in a destructor or a `catch (...)`. These make the thread stop for good
// instead.

#include <pybind11/pybind11.h>

namespace warren::python {

namespace py = pybind11;

/// Something of the package's own Python, such as `package("errors", "Full")`.
py::object package(const char* module, const char* name);

/// Takes what a call of the C API returned: a new reference, or null with an error set.
inline py::object checked(PyObject* result) {
  if (result == nullptr) [[unlikely]] {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::object>(result);
}

/// Holds the GIL, on any thread.
class Gil {
 public:
  Gil();
  Gil(Gil&&) = delete;
  ~Gil();

 private:
  PyGILState_STATE state_;
};

/// Takes back the GIL that `PyEval_SaveThread` gave up.
void restore_thread(PyThreadState* state);

py::object invoke(py::handle function, const py::tuple& arguments, py::handle keywords = {});

/// Calls something of the package's own Python.
template <class... Args>
py::object invoke(const char* module, const char* name, const Args&... arguments) {
  return invoke(package(module, name), py::make_tuple(arguments...));
}

/// Notes that the interpreter is about to end, on this thread.
void note_exit();

}  // namespace warren::python
