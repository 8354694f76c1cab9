#pragma once

#include <warren/headers.hpp>

#include "errors.hpp"

namespace warren::python {

/// From a mapping, or `None` for no headers.
Table table_of(py::handle mapping);

py::object object_of(const Value& value);
/// Where a name comes twice, the first counts.
py::dict dict_of(const Table& table);

}  // namespace warren::python
