#pragma once

#include <string>
#include <string_view>
#include <warren/error.hpp>

#include "interpreter.hpp"

namespace warren::python {

/// Bytes that are not UTF-8 become surrogates, which turn back into those bytes.
py::object str_of(std::string_view text);

[[noreturn]] void refuse_type(std::string_view what, std::string_view wanted, py::handle given);

py::object exception_of(const Error& error);

/// Makes the exception that is being handled Python's current error.
void set_python_error();

/// Runs `body` for a slot of the C API, which reports an exception by returning `failure`.
template <class Result, class Body>
Result guarded(Result failure, const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    set_python_error();
    return failure;
  }
}

/// Runs `body` where there is no caller to raise to, and keeps an error that is on its way.
template <class Body>
void unraisable(const Body& body) {
  try {
    body();
  } catch (const std::exception&) {
    const py::error_scope earlier;
    set_python_error();
    PyErr_WriteUnraisable(nullptr);
  }
}

}  // namespace warren::python
