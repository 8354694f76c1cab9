#pragma once

// Python objects that hold a C++ object in place. pybind11 dispatches their methods, but they are
// not its classes: those take longer to make and to find than a message takes to arrive.

#include <concepts>
#include <span>
#include <vector>

#include "errors.hpp"

namespace warren::python {

/// The name of the Python type that holds a `T`.
template <class T>
concept Boxed = requires { T::type_name; };

template <class T>
concept Collected = requires(T& value) { value.traverse(nullptr, nullptr); };

template <Boxed T>
struct Box {
  PyObject head;
  T value;

  static inline PyTypeObject* type = nullptr;
};

template <Boxed T>
T& unbox(py::handle object) noexcept {
  return reinterpret_cast<Box<T>*>(object.ptr())->value;
}

/// Null if `object` is something else.
template <Boxed T>
T* try_unbox(py::handle object) noexcept {
  return Py_TYPE(object.ptr()) == Box<T>::type ? &unbox<T>(object) : nullptr;
}

template <Boxed T>
py::object box_of(T& value) noexcept {
  static_assert(alignof(T) <= alignof(PyObject));
  return py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(&value) - 1);
}

/// The constructor may not throw.
template <Boxed T, class... Args>
py::object box(Args&&... args) {
  py::object object = checked(Collected<T> ? PyObject_GC_New(PyObject, Box<T>::type)
                                           : PyObject_New(PyObject, Box<T>::type));
  std::construct_at(&unbox<T>(object), std::forward<Args>(args)...);
  if constexpr (Collected<T>) {
    PyObject_GC_Track(object.ptr());
  }
  return object;
}

/// The arguments of a call that has come by a shortcut.
struct Call {
  PyObject* const* values;
  Py_ssize_t positional;
  PyObject* names;

  /// Whether it has just that many, and none by keyword.
  bool has(Py_ssize_t count) const noexcept { return names == nullptr && positional == count; }
  py::handle operator[](std::size_t index) const noexcept { return values[index]; }
};

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

/// Makes the Python type for `T`, and gives it methods.
template <Boxed T>
class Class {
 public:
  Class(py::module_& module, const char* doc, std::vector<PyType_Slot> slots = {}) {
    unsigned flags = Py_TPFLAGS_DEFAULT;
    if (slots.empty() || slots.front().slot != Py_tp_new) {
      flags |= Py_TPFLAGS_DISALLOW_INSTANTIATION;
    }
    if constexpr (Collected<T>) {
      flags |= Py_TPFLAGS_HAVE_GC;
      slots.push_back(slot(Py_tp_traverse, &traverse));
      slots.push_back(slot(Py_tp_finalize, &finalize));
    }
    slots.insert(slots.end(),
                 {slot(Py_tp_dealloc, &destroy), {Py_tp_doc, const_cast<char*>(doc)}, {}});
    static const std::string name = std::string("warren.") + T::type_name;
    PyType_Spec spec{name.c_str(), sizeof(Box<T>), 0, flags, slots.data()};
    type_ = checked(PyType_FromSpec(&spec)).release();
    Box<T>::type = reinterpret_cast<PyTypeObject*>(type_.ptr());
    module.attr(T::type_name) = type_;
  }

  py::handle type() const noexcept { return type_; }

  /// A second method of the same name is an overload.
  template <class Function, class... Extra>
  Class& def(const char* name, Function function, const Extra&... extra) {
    const py::object earlier = type_.attr("__dict__").attr("get")(name);
    type_.attr(name) = py::cpp_function(function, py::name(name), py::is_method(type_),
                                        py::sibling(earlier), extra...);
    return *this;
  }

  /// Puts `Plain(T&, Call)` in front of a method, for the calls that it knows. It returns null to
  /// leave one to the method.
  template <auto Plain>
  Class& shortcut(const char* name) {
    static const py::handle general = py::object(type_.attr(name)).release();
    static const auto doc = general.attr("__doc__").cast<std::string>();
    const auto door =
        +[](PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* names) {
          return guarded<PyObject*>(nullptr, [&] {
            if (py::object result = Plain(unbox<T>(self), Call{values, count, names})) [[likely]] {
              return result.release().ptr();
            }
            const py::object method = checked(PyMethod_New(general.ptr(), self));
            return PyObject_Vectorcall(method.ptr(), values, count, names);
          });
        };
    static PyMethodDef method{name,
                              reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(door)),
                              METH_FASTCALL | METH_KEYWORDS, doc.c_str()};
    type_.attr(name) = checked(PyDescr_NewMethod(Box<T>::type, &method));
    return *this;
  }

 private:
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    return unbox<T>(self).traverse(visit, arg);
  }
  static void finalize(PyObject* self) {
    const py::error_scope earlier;
    unraisable([&] { unbox<T>(self).close(); });
  }
  static void destroy(PyObject* self) {
    if constexpr (Collected<T>) {
      if (PyObject_CallFinalizerFromDealloc(self) != 0) {
        return;
      }
      PyObject_GC_UnTrack(self);
    }
    std::destroy_at(&unbox<T>(self));
    Box<T>::type->tp_free(self);
    Py_DECREF(Box<T>::type);
  }

  py::handle type_;
};

}  // namespace warren::python

template <class T>
struct pybind11::detail::type_caster<T, std::enable_if_t<warren::python::Boxed<T>>> {
  static constexpr auto name = const_name(T::type_name);
  template <class>
  using cast_op_type = T&;

  bool load(handle object, bool /*convert*/) {
    value = warren::python::try_unbox<T>(object);
    return value != nullptr;
  }
  operator T&() const noexcept { return *value; }

  T* value = nullptr;
};
