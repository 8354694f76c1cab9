#pragma once

#include <boost/intrusive/list.hpp>
#include <optional>
#include <warren/timeout.hpp>

#include "box.hpp"
#include "waiting.hpp"

namespace warren::python {

/// What is in a `Chain` leaves it when it is destroyed.
using Link =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
template <class T>
using Chain = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;

/// What can be closed, with all that was made from it. The C++ object goes once no call is using
/// it. The GIL guards all of this.
class Handle : public Link {
 public:
  /// Keeps the C++ object for a scope, whoever closes the handle.
  class Use {
   public:
    explicit Use(Handle& handle) : handle_(handle) {
      handle.check_open();
      ++handle.users_;
    }
    Use(Use&&) = delete;
    ~Use() { handle_.end_use(); }

   private:
    Handle& handle_;
  };

  /// Keeps other threads, and signal handlers, from a C++ object that is for one at a time.
  class Turn {
   public:
    explicit Turn(Handle& handle) : handle_(handle) {
      if (handle.is_busy()) [[unlikely]] {
        handle.refuse_busy();
      }
      handle.busy_in_ = generation;
    }
    Turn(Turn&&) = delete;
    ~Turn() { handle_.busy_in_ = 0; }

   private:
    Handle& handle_;
  };

  /// Rises in a forked child, which has none of the threads that had a turn.
  static inline unsigned generation = 1;

  Handle() noexcept = default;
  Handle(Handle&&) = delete;

  /// `parent` is kept alive, and closes this.
  void join(py::object parent_box, Handle& parent);
  void close();
  bool closed() const noexcept { return closed_; }
  bool is_busy() const noexcept { return busy_in_ == generation; }
  void check_open() {
    if (closed_) [[unlikely]] {
      refuse_closed();
    }
  }
  const py::object& parent() const noexcept { return parent_; }
  /// The event loops that wait on it, each with what to `wake` when it is closed.
  py::object watches();

  int traverse(visitproc visit, void* arg) const;

 protected:
  ~Handle() = default;

  virtual py::object self() = 0;
  /// Comes first in `close`.
  virtual void stop() {}
  /// Destroys the C++ object, if it is still there.
  virtual void release() noexcept = 0;

  void end_use() noexcept {
    if (--users_ == 0 && closed_) [[unlikely]] {
      release();
    }
  }

  bool closed_ = false;
  unsigned users_ = 0;

 private:
  [[noreturn]] void refuse_closed();
  [[noreturn]] void refuse_busy();

  unsigned busy_in_ = 0;
  py::object parent_;
  py::object watches_;
  Chain<Handle> children_;
};

/// The handle of a `Native`. `Self` is the type that derives from this.
template <class Self, class Native>
class Holder : public Handle {
 public:
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): handles inherit it
  explicit Holder(Native native) noexcept : native_(std::move(native)) {}

  /// For a call that keeps the GIL and runs no Python.
  Native& native() {
    check_open();
    return *native_;
  }

  /// Returns `use(native)`, which runs without the GIL from its first wait.
  template <class Function>
  auto waiting(const Function& use) {
    const Use kept(*this);
    const Waiting wait(&closed_);
    return use(*native_);
  }
  /// The same without the GIL from the start.
  template <class Function>
  auto released(const Function& use) {
    return waiting([&](Native& native) {
      Waiting::innermost()->release_gil();
      return use(native);
    });
  }
  /// The same for a call that may ask the daemon or a responder.
  template <class Function>
  auto asking(const Function& use) {
    return waiting([&](Native& native) {
      Waiting::innermost()->start_request();
      return use(native);
    });
  }

 protected:
  py::object self() final { return box_of(static_cast<Self&>(*this)); }
  void release() noexcept override { native_.reset(); }

  std::optional<Native> native_;
};

/// A new handle, which `parent` closes.
template <class Child, class Parent, class... Args>
py::object offspring(Parent& parent, Args&&... args) {
  py::object child = box<Child>(std::forward<Args>(args)...);
  unbox<Child>(child).join(box_of(parent), parent);
  return child;
}

/// Gives a handle's type `close` and `with`.
template <class T>
void def_closing(Class<T>& type, const char* doc) {
  type.def(
          "close", [](T& self) { self.close(); }, doc)
      .def(
          "closed", [](T& self) { return self.closed(); }, "Whether it has been closed.")
      .def("__enter__", [](T& self) { return self.check_open(), box_of(self); })
      .def("__exit__", [](T& self, const py::args&) { self.close(); });
}

}  // namespace warren::python
