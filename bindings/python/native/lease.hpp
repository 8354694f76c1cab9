#pragma once

// The buffer protocol. A view's exporter is a `Lease`, which keeps its owner from giving the memory
// back for as long as anything refers to it.

#include <span>

#include "handle.hpp"

namespace warren::python {

/// Has memory that Python may view.
class Viewed {
 public:
  bool has_views() const noexcept { return views_ != 0; }

 protected:
  ~Viewed() = default;
  /// The last view has gone.
  virtual void unviewed() noexcept = 0;

 private:
  friend class Lease;
  std::size_t views_ = 0;
};

class Lease : public Link {
 public:
  static constexpr char type_name[] = "_Lease";

  Lease(py::object owner, Viewed& viewed, std::span<const std::byte> bytes, bool writable) noexcept;
  Lease(Lease&&) = delete;
  ~Lease();

  static void define(py::module_& module);

  /// The slots of a type with `std::span<std::byte> viewable()`, which may be of const bytes.
  template <Boxed T>
  static std::vector<PyType_Slot> slots() {
    const auto get = +[](PyObject* self, Py_buffer* view, int flags) {
      view->obj = nullptr;
      return guarded(-1, [&] {
        T& owner = unbox<T>(self);
        const auto bytes = owner.viewable();
        constexpr bool writable = !std::is_const_v<typename decltype(bytes)::element_type>;
        check_request(flags);
        return fill(box<Lease>(box_of(owner), owner, bytes, writable).ptr(), view, flags);
      });
    };
    // numpy keeps hold of a view only if its exporter has this slot.
    const auto release = +[](PyObject*, Py_buffer*) {};
    return {slot(Py_bf_getbuffer, get), slot(Py_bf_releasebuffer, release)};
  }

 private:
  static void check_request(int flags);
  static int fill(PyObject* self, Py_buffer* view, int flags);
  static void copy_for_child();

  py::object owner_;
  Viewed& viewed_;
  std::span<const std::byte> bytes_;
  bool writable_;
};

}  // namespace warren::python
