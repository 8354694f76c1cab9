#include "headers.hpp"

#include "arguments.hpp"

namespace warren::python {

namespace {

/// The last second of the year 9999, which is as far as `datetime` goes.
constexpr std::uint64_t last_datetime = 253'402'300'799;

py::object standard(const char* module, const char* name) {
  return py::module_::import(module).attr(name);
}

Value value_of(py::handle object, std::size_t depth);

Table fields_of(py::handle mapping, std::size_t depth) {
  Table table;
  for (const py::handle item : py::list(mapping.attr("items")())) {
    const auto [key, value] = item.cast<std::pair<py::object, py::object>>();
    Name name;
    name.read(key, "a header's name");
    table.emplace_back(name.view(), value_of(value, depth));
  }
  return table;
}

bool is_mapping(py::handle object) {
  return PyDict_Check(object.ptr()) ||
         py::isinstance(object, standard("collections.abc", "Mapping"));
}

Value integer_of(py::handle object) {
  const py::object number = checked(PyNumber_Index(object.ptr()));
  const bool is_large = number > py::int_(INT64_MAX);
  return Value::parse(is_large ? HeaderType::uint64 : HeaderType::int64,
                      std::string(py::str(checked(PyNumber_ToBase(number.ptr(), 10)))));
}

Value value_of(py::handle object, std::size_t depth) {
  PyObject* const raw = object.ptr();
  if (PyUnicode_Check(raw)) {
    return Name(object).view();
  }
  if (object.is_none()) {
    return {};
  }
  if (PyBool_Check(raw)) {
    return raw == Py_True;
  }
  if (PyFloat_Check(raw)) {
    return PyFloat_AS_DOUBLE(raw);
  }
  if (PyIndex_Check(raw) != 0) {
    return integer_of(object);
  }
  if (PyBytes_Check(raw) || PyByteArray_Check(raw) || PyMemoryView_Check(raw)) {
    return Value::bytes(checked(PyBytes_FromObject(raw)).cast<std::string_view>());
  }
  if (depth > Value::max_depth) {
    throw Error(Errc::invalid_argument, "a header's value nests more than " +
                                            std::to_string(Value::max_depth) + " deep; flatten it");
  }
  if (PyList_Check(raw) || PyTuple_Check(raw)) {
    std::vector<Value> items;
    for (const py::handle item : object) {
      items.push_back(value_of(item, depth + 1));
    }
    return Value::array(items);
  }
  if (is_mapping(object)) {
    return Value::table(fields_of(object, depth + 1));
  }
  if (py::isinstance(object, standard("decimal", "Decimal"))) {
    return Value::parse(HeaderType::decimal, object.attr("__format__")("f").cast<std::string>());
  }
  if (py::isinstance(object, standard("datetime", "datetime"))) {
    return Value::timestamp(
        count_of(py::int_(object.attr("timestamp")()), "a header's time since 1970"));
  }
  refuse_type("a header's value",
              "str, bytes, bool, int, float, None, Decimal, datetime, list or dict", object);
}

}  // namespace

Table table_of(py::handle mapping) {
  if (mapping.is_none()) {
    return {};
  }
  if (!is_mapping(mapping)) {
    refuse_type("headers", "a dict", mapping);
  }
  return fields_of(mapping, 0);
}

py::object object_of(const Value& value) {
  switch (value.type()) {
    case HeaderType::text:
      return str_of(value.text());
    case HeaderType::bytes:
      return py::bytes(value.text());
    case HeaderType::none:
      return py::none();
    case HeaderType::boolean:
      return py::bool_(value.as_bool());
    case HeaderType::uint64:
      return py::int_(value.as_uint());
    case HeaderType::float32:
    case HeaderType::float64:
      return py::float_(value.as_double());
    case HeaderType::decimal:
      return standard("decimal", "Decimal")(value.text());
    case HeaderType::timestamp:
      if (value.as_uint() > last_datetime) {
        return py::int_(value.as_uint());
      }
      return standard("datetime", "datetime")
          .attr("fromtimestamp")(value.as_uint(), standard("datetime", "timezone").attr("utc"));
    case HeaderType::array: {
      py::list items;
      for (const Value& item : value.as_array()) {
        items.append(object_of(item));
      }
      return items;
    }
    case HeaderType::table:
      return dict_of(value.as_table());
    default:
      return py::int_(value.as_int());
  }
}

py::dict dict_of(const Table& table) {
  py::dict fields;
  for (const auto& [name, value] : table) {
    if (const py::object key = str_of(name); !fields.contains(key)) {
      fields[key] = object_of(value);
    }
  }
  return fields;
}

}  // namespace warren::python
