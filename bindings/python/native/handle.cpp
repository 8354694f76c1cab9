#include "handle.hpp"

namespace warren::python {

namespace {

std::string name_of(py::handle handle) { return Py_TYPE(handle.ptr())->tp_name; }

}  // namespace

void Handle::join(py::object parent_box, Handle& parent) {
  parent_ = std::move(parent_box);
  if (parent.closed_) {  // By another thread, while this was being made.
    close();
  } else {
    parent.children_.push_back(*this);
  }
}

void Handle::close() {
  if (std::exchange(closed_, true)) {
    return;
  }
  unlink();
  ++users_;
  stop();
  // A child may give up the GIL as it closes, and others may go meanwhile.
  while (!children_.empty()) {
    const py::object child = children_.front().self();
    children_.front().close();
  }
  end_use();
  if (watches_) {
    for (const py::handle watch : py::list(watches_.attr("values")())) {
      watch.attr("wake")();
    }
  }
}

py::object Handle::watches() {
  if (!watches_) {
    watches_ = py::dict();
  }
  return watches_;
}

int Handle::traverse(visitproc visit, void* arg) const {
  Py_VISIT(parent_.ptr());
  Py_VISIT(watches_.ptr());
  return 0;
}

void Handle::refuse_closed() {
  throw Error(Errc::invalid_state,
              "this " + name_of(self()) +
                  " is used up or closed, or what it was made from is closed; make a new one");
}

void Handle::refuse_busy() {
  throw Error(Errc::invalid_state,
              "this " + name_of(self()) +
                  " is waiting in another call, and is for one thread at a time; make one for each "
                  "thread");
}

}  // namespace warren::python
