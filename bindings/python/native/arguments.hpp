#pragma once

// From Python's values to the API's.

#include <list>
#include <string>
#include <vector>
#include <warren/warren.hpp>

#include "errors.hpp"

namespace warren::python {

/// A view of a `str` as UTF-8, or of any contiguous buffer. It may not outlive the object.
class Body {
 public:
  Body() noexcept = default;
  explicit Body(py::handle object) { read(object); }
  Body(Body&&) = delete;
  ~Body() {
    if (buffer_.obj != nullptr) {
      PyBuffer_Release(&buffer_);
    }
  }

  void read(py::handle object) {
    if (PyBytes_CheckExact(object.ptr())) [[likely]] {
      bytes_ = {PyBytes_AS_STRING(object.ptr()),
                static_cast<std::size_t>(PyBytes_GET_SIZE(object.ptr()))};
    } else {
      read_other(object);
    }
  }
  Bytes bytes() const noexcept { return bytes_; }

 private:
  void read_other(py::handle object);

  Bytes bytes_;
  Py_buffer buffer_{};
};

/// A name or a key, from `str` or `bytes`. It may not outlive the object.
class Name {
 public:
  Name() = default;
  explicit Name(py::handle object) { read(object); }

  void read(py::handle object, std::string_view what = "a name or key");
  std::string_view view() const noexcept { return view_; }

 private:
  std::string_view view_;
  py::object encoded_;
};

/// A timeout, from seconds or `None`.
struct Seconds {
  Seconds() = default;
  explicit Seconds(py::handle object) { read(object); }

  void read(py::handle object, std::string_view what = "timeout");
  Timeout or_forever() const noexcept { return timeout == Timeout() ? forever : timeout; }

  Timeout timeout;
};

std::size_t count_of(py::handle object, std::string_view what);
/// One key, or any number.
std::vector<std::string> keys_of(py::handle object, std::string_view what);
/// From a member of the enum of that name, or from its text.
template <class Enum>
Enum choice_of(py::handle object, std::string_view what);

/// An option that is `None` is unset, and one that does not exist is a `TypeError`.
template <class Options>
Options options_of(const py::dict& keywords);

/// `PublishOptions`, with the text that they view.
class Properties {
 public:
  explicit Properties(const py::dict& keywords);
  Properties(Properties&&) = delete;

  PublishOptions options;

 private:
  std::list<std::string> texts_;
  Table headers_;
  std::vector<std::string_view> keys_;
};

/// Has pybind11 make a `T` from an argument, with `T`'s own errors.
template <class T>
struct Reading {
  template <class>
  using cast_op_type = const T&;

  bool load(py::handle object, bool /*convert*/) { return value.read(object), true; }
  operator const T&() const noexcept { return value; }

  T value;
};

}  // namespace warren::python

namespace pybind11::detail {

template <>
struct type_caster<warren::python::Body> : warren::python::Reading<warren::python::Body> {
  static constexpr auto name = const_name("Buffer | str");
};
template <>
struct type_caster<warren::python::Name> : warren::python::Reading<warren::python::Name> {
  static constexpr auto name = const_name("str | bytes");
};
template <>
struct type_caster<warren::python::Seconds> : warren::python::Reading<warren::python::Seconds> {
  static constexpr auto name = const_name("float | None");
};

}  // namespace pybind11::detail
