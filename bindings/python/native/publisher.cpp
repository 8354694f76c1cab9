#include <deque>

#include "routing.hpp"

namespace warren::python {

namespace {

class LoanHandle final : public Holder<LoanHandle, Loan>, public Viewed {
 public:
  static constexpr char type_name[] = "Loan";
  using Holder::Holder;

  std::span<std::byte> viewable() { return native().bytes(); }

  std::size_t publish(const py::object& used, const py::kwargs& keywords) {
    const Properties properties(keywords);
    const std::size_t size = used.is_none() ? viewable().size() : count_of(used, "used");
    const Use kept(*this);
    if (has_views()) {
      throw py::buffer_error(
          "a view of this Loan is still alive, and could change the message after it is sent; "
          "`del` the array or release the memoryview, and publish again");
    }
    // It is empty meanwhile, so no other thread can take a view.
    Loan loan = std::move(*native_);
    try {
      const std::size_t reached = publisher().in_turn(
          [&](Publisher&) { return std::move(loan).publish(size, properties.options); });
      close();
      return reached;
    } catch (const std::exception&) {
      if (loan) {  // NOLINT(bugprone-use-after-move): a publish that throws leaves it whole
        *native_ = std::move(loan);
      }
      throw;
    }
  }

 private:
  PublisherHandle& publisher() const { return unbox<PublisherHandle>(parent()); }

  void unviewed() noexcept override {
    if (closed_ && users_ == 0) {
      release();
    }
  }
  void release() noexcept override {
    if (native_ && !has_views()) {
      if (publisher().is_busy()) {
        publisher().dropped.push_back(std::move(*native_));
      }
      native_.reset();
    }
  }
};

py::object publish_fast(PublisherHandle& self, Call call) {
  if (call.has(1)) [[likely]] {
    const Body body(call[0]);
    return py::int_(self.in_turn([&](Publisher& to) { return to.publish(body.bytes()); }));
  }
  if (!call.has(2)) {
    return {};
  }
  const Name key(call[0]);
  const Body body(call[1]);
  return py::int_(
      self.in_turn([&](Publisher& to) { return to.publish(key.view(), body.bytes()); }));
}

/// `key` is null for the publisher's own.
std::size_t send(PublisherHandle& self, const Name* key, const Body& body,
                 const PublishOptions& options) {
  return self.in_turn([&](Publisher& to) {
    return key != nullptr ? to.publish(key->view(), body.bytes(), options)
                          : to.publish(body.bytes(), options);
  });
}

std::size_t send_waiting(PublisherHandle& self, const Name* key, const Body& body,
                         const py::dict& keywords) {
  return send(self, key, body, Properties(keywords).options);
}

bool send_now(PublisherHandle& self, const Name* key, const Body& body, const py::dict& keywords) {
  if (keywords.contains("timeout")) {
    throw py::type_error("try_publish never waits, so it takes no timeout; use publish");
  }
  Properties properties(keywords);
  properties.options.timeout = std::chrono::seconds(0);
  try {
    send(self, key, body, properties.options);
    return true;
  } catch (const Error& error) {
    if (error.code() != Errc::full) {
      throw;
    }
    return false;
  }
}

/// Defines a method of `([key,] body, **options)`.
template <auto Send>
void def_sending(Class<PublisherHandle>& type, const char* name, const char* doc) {
  type.def(
          name,
          [](PublisherHandle& self, const Body& body, const py::kwargs& options) {
            return Send(self, nullptr, body, options);
          },
          py::arg("body"), doc)
      .def(
          name,
          [](PublisherHandle& self, const Name& key, const Body& body, const py::kwargs& options) {
            return Send(self, &key, body, options);
          },
          py::arg("key"), py::arg("body"), "The same with another key, for an exchange.");
}

std::size_t send_batch(PublisherHandle& self, const py::object& bodies, const py::object& key,
                       const py::kwargs& keywords) {
  if (PyUnicode_Check(bodies.ptr()) || PyObject_CheckBuffer(bodies.ptr()) != 0) {
    refuse_type("bodies", "a list of bodies", bodies);
  }
  const Properties properties(keywords);
  const Name name = key.is_none() ? Name() : Name(key);
  const py::tuple kept(bodies);
  std::deque<Body> views;
  std::vector<Bytes> batch;
  batch.reserve(kept.size());
  for (const py::handle body : kept) {
    batch.push_back(views.emplace_back(body).bytes());
  }
  const bool has_key = !key.is_none();
  return self.in_turn([&](Publisher& to) {
    return has_key ? to.publish_batch(name.view(), batch, properties.options)
                   : to.publish_batch(batch, properties.options);
  });
}

template <Loan (Publisher::*Lend)(std::size_t)>
py::object lend(PublisherHandle& self, const py::object& size) {
  const std::size_t bytes = count_of(size, "size");
  Loan loan = self.in_turn([&](Publisher& publisher) { return (publisher.*Lend)(bytes); });
  return loan ? offspring<LoanHandle>(self, std::move(loan)) : py::none();
}

void define_loan(py::module_& module) {
  Class<LoanHandle> type(
      module,
      "A writable buffer in shared memory, to build a message in. It starts with "
      "arbitrary contents, and dropping it publishes nothing.",
      Lease::slots<LoanHandle>());
  type.def(
          "bytes",
          [](LoanHandle& self) { return checked(PyMemoryView_FromObject(box_of(self).ptr())); },
          "The buffer as a memoryview.")
      .def(
          "publish",
          [](LoanHandle& self, const py::object& used, const py::kwargs& options) {
            return self.publish(used, options);
          },
          py::arg("used") = py::none(),
          "Publishes the first `used` bytes, or all, and returns the number of queues reached. "
          "It raises BufferError while a view is alive. If it raises, the loan is still whole.");
  def_closing(type, "Gives the memory back, once it has no views.");
}

}  // namespace

void PublisherHandle::define(py::module_& module) {
  Class<PublisherHandle> type(module, "The fast way to publish, for one thread at a time.");
  def_sending<&send_waiting>(
      type, "publish", "Waits for room if need be, and returns the number of queues reached.");
  def_sending<&send_now>(type, "try_publish",
                         "Never waits, and returns False if there is no room.");
  type.shortcut<&publish_fast>("publish")
      .def("publish_batch", &send_batch, py::arg("bodies"), py::kw_only(),
           py::arg("key") = py::none(),
           "Publishes each body in order. If it raises, the error's `accepted` says how many went.")
      .def("loan", &lend<&Publisher::loan>, py::arg("size"),
           "A Loan of `size` bytes. It waits for room as `publish` does.")
      .def("try_loan", &lend<&Publisher::try_loan>, py::arg("size"),
           "A Loan, or None if there is no room now.")
      .def(
          "prepare",
          [](PublisherHandle& self) { self.in_turn([](Publisher& to) { to.prepare(); }); },
          "Maps and faults in what publishing will need.");
  def_publish_async(type);
  def_closing(type, "Ends the publisher and its loans.");
  define_loan(module);
}

}  // namespace warren::python
