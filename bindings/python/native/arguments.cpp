#include "arguments.hpp"

#include <cmath>

#include "bindings/fields.hpp"
#include "choices.hpp"
#include "headers.hpp"

namespace warren::python {

namespace {

[[noreturn]] void refuse_value(std::string_view what, std::string_view wanted, py::handle given) {
  throw Error(Errc::invalid_argument, std::string(what).append(" must be ").append(wanted) +
                                          ", not " + std::string(py::repr(given)));
}

std::string text_of(py::handle object, std::string_view what) {
  Name name;
  name.read(object, what);
  return std::string(name.view());
}

void assign(bool& field, py::handle object, std::string_view what) {
  if (!PyBool_Check(object.ptr())) {
    refuse_type(what, "True or False", object);
  }
  field = object.ptr() == Py_True;
}

void assign(std::size_t& field, py::handle object, std::string_view what) {
  field = count_of(object, what);
}

void assign(std::uint8_t& field, py::handle object, std::string_view what) {
  const std::size_t count = count_of(object, what);
  if (count > UINT8_MAX) {
    refuse_value(what, "from 0 to 255", object);
  }
  field = count;
}

void assign(Timeout& field, py::handle object, std::string_view what) {
  Seconds seconds;
  seconds.read(object, what);
  // What is left of a timeout may be negative, but a negative `ttl` would drop messages.
  if (what != "timeout" && object < py::int_(0)) {
    refuse_value(what, "0 seconds or more", object);
  }
  field = seconds.timeout;
}

void assign(std::string& field, py::handle object, std::string_view what) {
  field = text_of(object, what);
}

void assign(std::filesystem::path& field, py::handle object, std::string_view /*what*/) {
  PyObject* encoded = nullptr;
  PyUnicode_FSConverter(object.ptr(), static_cast<void*>(&encoded));
  field = checked(encoded).cast<std::string>();
}

template <class Enum>
  requires std::is_enum_v<Enum>
void assign(Enum& field, py::handle object, std::string_view what) {
  field = choice_of<Enum>(object, what);
}

template <class T>
void assign(std::optional<T>& field, py::handle object, std::string_view what);

void assign(DeadLetter& field, py::handle object, std::string_view what) {
  if (!py::isinstance(object, package("records", "DeadLetter"))) {
    return assign(field.name, object, what);
  }
  assign(field.name, object.attr("name"), what);
  assign(field.is_exchange, object.attr("is_exchange"), "is_exchange");
  assign(field.key, object.attr("key"), "key");
  assign(field.may_drop, object.attr("may_drop"), "may_drop");
}

template <class T>
void assign(std::optional<T>& field, py::handle object, std::string_view what) {
  if (!object.is_none()) {
    assign(field.emplace(), object, what);
  }
}

template <class Options, class Assign>
void read_keywords(Options& options, const py::dict& keywords, const Assign& assign_field) {
  for (const auto& keyword : keywords) {
    const Name given(keyword.first);
    bool known = false;
    bindings::for_each_field<Options>([&](std::string_view name, auto of) {
      if (name == given.view()) {
        known = true;
        if (!keyword.second.is_none()) {
          assign_field(of(options), keyword.second, name);
        }
      }
    });
    if (!known) {
      std::string names;
      bindings::for_each_field<Options>(
          [&](const char* name, auto) { names.append(names.empty() ? "" : ", ").append(name); });
      throw py::type_error("there is no option " + std::string(py::repr(keyword.first)) +
                           "; the options are " + names);
    }
  }
}

}  // namespace

void Body::read_other(py::handle object) {
  if (PyUnicode_Check(object.ptr())) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
    if (text == nullptr) {
      throw py::error_already_set();
    }
    bytes_ = {text, static_cast<std::size_t>(size)};
  } else if (PyObject_CheckBuffer(object.ptr()) == 0) {
    refuse_type("a body", "bytes, str or another buffer", object);
  } else if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_SIMPLE) == 0) {
    // Asking the buffer for its format instead would make numpy refuse arrays of datetime64.
    if (buffer_.itemsize >= Py_ssize_t{sizeof(PyObject*)} &&
        py::bool_(py::getattr(py::getattr(object, "dtype", py::none()), "hasobject", py::none()))) {
      PyBuffer_Release(&buffer_);
      throw py::type_error(
          "a body cannot be an array of Python objects, which holds only their addresses; convert "
          "it with astype(), or serialise it");
    }
    bytes_ = {buffer_.buf, static_cast<std::size_t>(buffer_.len)};
  } else {
    throw py::error_already_set();
  }
}

void Name::read(py::handle object, std::string_view what) {
  if (PyUnicode_Check(object.ptr())) {
    if (PyUnicode_IS_COMPACT_ASCII(object.ptr())) {
      view_ = {static_cast<const char*>(PyUnicode_DATA(object.ptr())),
               static_cast<std::size_t>(PyUnicode_GET_LENGTH(object.ptr()))};
      return;
    }
    object = encoded_ =
        checked(PyUnicode_AsEncodedString(object.ptr(), "utf-8", "surrogateescape"));
  } else if (!PyBytes_Check(object.ptr())) {
    refuse_type(what, "str or bytes", object);
  }
  view_ = {PyBytes_AS_STRING(object.ptr()),
           static_cast<std::size_t>(PyBytes_GET_SIZE(object.ptr()))};
}

void Seconds::read(py::handle object, std::string_view what) {
  if (object.is_none()) {
    return;
  }
  if (PyNumber_Check(object.ptr()) == 0 || PyBool_Check(object.ptr())) {
    refuse_type(what, "a number of seconds", object);
  }
  const double seconds = PyFloat_AsDouble(object.ptr());
  if (seconds == -1 && PyErr_Occurred() != nullptr) {
    throw py::error_already_set();
  }
  if (std::isnan(seconds)) {
    refuse_value(what, "a number of seconds", object);
  }
  // Rounded, so that 0.07 is the same option as 70 ms from C++.
  timeout = std::chrono::duration<double, std::nano>(std::round(seconds * 1e9));
}

std::size_t count_of(py::handle object, std::string_view what) {
  if (PyIndex_Check(object.ptr()) == 0 || PyBool_Check(object.ptr())) {
    refuse_type(what, "an int", object);
  }
  const Py_ssize_t count = PyNumber_AsSsize_t(object.ptr(), PyExc_OverflowError);
  if (count == -1 && PyErr_Occurred() != nullptr) {
    throw py::error_already_set();
  }
  if (count < 0) {
    refuse_value(what, "0 or more", object);
  }
  return count;
}

std::vector<std::string> keys_of(py::handle object, std::string_view what) {
  if (PyUnicode_Check(object.ptr()) || PyBytes_Check(object.ptr())) {
    return {text_of(object, what)};
  }
  if (!py::isinstance<py::iterable>(object)) {
    refuse_type(what, "a key or a list of keys", object);
  }
  std::vector<std::string> keys;
  for (const py::handle key : object) {
    keys.push_back(text_of(key, "a key"));
  }
  return keys;
}

template <class Enum>
Enum choice_of(py::handle object, std::string_view what) {
  const py::object choices = package("choices", class_of(Enum()));
  return Enum(invoke("choices", "index_in", choices, object, what).template cast<int>());
}
template Ack choice_of(py::handle, std::string_view);
template ExchangeType choice_of(py::handle, std::string_view);
template Match choice_of(py::handle, std::string_view);

template <class Options>
Options options_of(const py::dict& keywords) {
  Options options;
  read_keywords(options, keywords, [](auto& field, py::handle object, std::string_view what) {
    assign(field, object, what);
  });
  return options;
}
template BrokerOptions options_of(const py::dict&);
template ConnectOptions options_of(const py::dict&);
template ConsumeOptions options_of(const py::dict&);
template ExchangeOptions options_of(const py::dict&);
template QueueOptions options_of(const py::dict&);
template RemoveOptions options_of(const py::dict&);

Properties::Properties(const py::dict& keywords) {
  read_keywords(options, keywords,
                [&]<class Field>(Field& field, py::handle object, std::string_view what) {
                  if constexpr (std::same_as<Field, std::string_view>) {
                    field = texts_.emplace_back(text_of(object, what));
                  } else if constexpr (std::same_as<Field, Headers>) {
                    field = headers_ = table_of(object);
                  } else if constexpr (std::same_as<Field, std::span<const std::string_view>>) {
                    for (std::string& key : keys_of(object, what)) {
                      keys_.emplace_back(texts_.emplace_back(std::move(key)));
                    }
                    field = keys_;
                  } else {
                    assign(field, object, what);
                  }
                });
}

}  // namespace warren::python
