#include "lease.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <system_error>

namespace warren::python {

namespace {

/// Never destroyed, since Python leaves some objects behind.
Chain<Lease>& leases = *new Chain<Lease>;

/// What each view showed when a fork began.
using Copies = std::map<const std::byte*, std::vector<std::byte>>;
thread_local Copies copies_for_child;

/// Makes the pages round `place` this process's own, with `bytes` there.
void make_private(const std::byte* place, std::span<const std::byte> bytes) {
  const std::size_t slack = reinterpret_cast<std::uintptr_t>(place) % ::getpagesize();
  auto* const first = const_cast<std::byte*>(place) - slack;
  const std::size_t used = slack + bytes.size();
  const std::size_t size = used + (-used & (::getpagesize() - 1));
  auto* const pages = static_cast<std::byte*>(
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (pages == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot copy an inherited view");
  }
  std::memcpy(pages, first, slack);
  std::memcpy(pages + slack, bytes.data(), bytes.size());
  std::memcpy(pages + used, first + used, size - used);
  if (::mremap(pages, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, first) == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot move an inherited view");
  }
}

void adopt_copies() {
  for (const auto& [place, bytes] : std::exchange(copies_for_child, {})) {
    make_private(place, bytes);
  }
}

}  // namespace

Lease::Lease(py::object owner, Viewed& viewed, std::span<const std::byte> bytes,
             bool writable) noexcept
    : owner_(std::move(owner)), viewed_(viewed), bytes_(bytes), writable_(writable) {
  ++viewed_.views_;
  leases.push_back(*this);
}

Lease::~Lease() {
  unlink();
  if (--viewed_.views_ == 0) {
    viewed_.unviewed();
  }
}

void Lease::check_request(int flags) {
  // This is how numpy.ndarray(buffer=) asks. It drops the view at once, and keeps the address.
  if ((flags & PyBUF_ANY_CONTIGUOUS) == PyBUF_ANY_CONTIGUOUS) {
    throw py::buffer_error("this way of viewing a body would not keep it alive; pass its .bytes()");
  }
}

int Lease::fill(PyObject* self, Py_buffer* view, int flags) {
  const Lease& lease = unbox<Lease>(self);
  return PyBuffer_FillInfo(view, self, const_cast<std::byte*>(lease.bytes_.data()),
                           std::ssize(lease.bytes_), lease.writable_ ? 0 : 1, flags);
}

void Lease::copy_for_child() {
  for (const Lease& lease : leases) {
    if (!lease.bytes_.empty()) {
      copies_for_child.try_emplace(lease.bytes_.data(), lease.bytes_.begin(), lease.bytes_.end());
    }
  }
}

void Lease::define(py::module_& module) {
  Class<Lease>(module, "Keeps a body in place for its views.", {slot(Py_bf_getbuffer, &fill)});
  // The parent may settle a message at any time, so a child's views get a copy of their own.
  py::module_::import("os").attr("register_at_fork")(
      py::arg("before") = py::cpp_function(&copy_for_child),
      py::arg("after_in_parent") = py::cpp_function([] { copies_for_child.clear(); }),
      py::arg("after_in_child") = py::cpp_function(&adopt_copies));
}

}  // namespace warren::python
