#pragma once

#include "errors.hpp"

namespace warren::python {

void define_broker(py::module_& module);

}  // namespace warren::python
