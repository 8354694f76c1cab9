#include "errors.hpp"

namespace warren::python {

py::object str_of(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

void refuse_type(std::string_view what, std::string_view wanted, py::handle given) {
  throw py::type_error(std::string(what).append(" must be ").append(wanted).append(", not ") +
                       Py_TYPE(given.ptr())->tp_name);
}

py::object exception_of(const Error& error) {
  return invoke("errors", "error_for", to_string(error.code()), str_of(error.what()),
                error.accepted());
}

void set_python_error() {
  try {
    try {
      throw;
    } catch (const Error& error) {
      const py::object exception = exception_of(error);
      PyErr_SetObject(py::type::handle_of(exception).ptr(), exception.ptr());
    }
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace warren::python
