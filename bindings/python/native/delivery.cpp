#include "delivery.hpp"

#include "arguments.hpp"
#include "results.hpp"

namespace warren::python {

namespace {

py::object decoded(Held& self) {
  const std::string_view text = self.native().text();
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), nullptr));
}

py::object view_of(Held& self) { return checked(PyMemoryView_FromObject(box_of(self).ptr())); }

py::object ack_and_none(Held& self) {
  self.ack();
  return py::none();
}

template <auto Method>
py::object without_arguments(Held& self, Call call) {
  return call.has(0) ? Method(self) : py::object();
}

py::object reply_plainly(Held& self, Call call) {
  if (!call.has(1)) {
    return {};
  }
  const Body body(call[0]);
  return py::int_(self.native().reply(body.bytes()));
}

/// Copied first, since making Python's objects can let another thread settle the message.
Table headers_of(Held& self) {
  Table table;
  for (const Header& header : self.native().headers()) {
    table.emplace_back(header.name, Value(header));
  }
  return table;
}

py::object header_of(Held& self, const Name& name, const py::object& otherwise) {
  for (const Header& header : self.native().headers()) {
    if (header.name == name.view()) {
      return object_of(Value(header));
    }
  }
  return otherwise;
}

void leave_block(Held& self, py::handle type, py::handle error, py::handle /*traceback*/) {
  if (!self.is_unsettled()) {
    return;
  }
  if (type.is_none() || !self.can_come_back()) {
    self.ack();
  } else if (PyErr_GivenExceptionMatches(type.ptr(), PyExc_Exception) != 0) {
    self.retry({}, invoke("_failures", "describe", error).cast<std::string>());
  } else {
    self.release();
  }
}

void define_properties(Class<Held>& type) {
  const auto text = [&](const char* name, std::string_view (Delivery::*field)() const,
                        const char* doc) {
    type.def(name, [field](Held& self) { return str_of((self.native().*field)()); }, doc);
  };
  text("key", &Delivery::key, "The routing key, or the queue's name if it was published there.");
  text("exchange", &Delivery::exchange, "The exchange that it was published to.");
  text("queue", &Delivery::queue, "The queue that it came from.");
  text("correlation_id", &Delivery::correlation_id, "As published, or empty.");
  text("reply_to", &Delivery::reply_to, "The queue that `reply` publishes to, or empty.");
  text("content_type", &Delivery::content_type, "As published, or empty.");
  type.def(
          "more_keys",
          [](Held& self) {
            const auto keys = self.native().more_keys();
            return result_of(std::vector<std::string>(keys.begin(), keys.end()));
          },
          "The further routing keys that it was published with.")
      .def(
          "priority", [](Held& self) { return result_of(self.native().priority()); },
          "As published, or None.")
      .def("header", &header_of, py::arg("name"), py::arg("default") = py::none(),
           "The value of one header, with its type.")
      .def(
          "headers", [](Held& self) { return dict_of(headers_of(self)); }, "All the headers.")
      .def(
          "redelivered", [](Held& self) { return self.native().redelivered(); },
          "Whether some consumer may have seen the message before.")
      .def(
          "attempt", [](Held& self) { return self.native().attempt(); },
          "1, plus the times that the message has failed.");
}

}  // namespace

void Held::refuse() {
  throw Error(Errc::invalid_state,
              "this Delivery is settled or detached; copy what you need before you settle it, and "
              "call detach to keep one after its handler returns");
}

void Held::ack() {
  if (has_views()) {
    native().ack_in_place();
    settled_ = true;
  } else {
    native().ack();
  }
}

void Held::give_back(std::function<void(Delivery&)> outcome) {
  if (has_views() && can_come_back()) {
    outcome_ = std::move(outcome);
    settled_ = true;
  } else {
    outcome(native());
  }
}

void Held::retry(Timeout delay, std::string reason) {
  give_back([delay, kept = std::move(reason)](Delivery& delivery) { delivery.retry(delay, kept); });
}

void Held::release() { give_back(&Delivery::release); }

void Held::unviewed() noexcept {
  if (settled_) {
    Delivery delivery = std::move(native_);
    if (outcome_) {
      unraisable([&] { outcome_(delivery); });
    }
  }
}

py::object Held::detach() {
  if (has_views()) {
    throw py::buffer_error("this Delivery has views of its body; detach it before you take any");
  }
  return box<Held>(std::move(native()), ack_);
}

void Held::define(py::module_& module) {
  Class<Held> type(module,
                   "A claimed message, whose body is a read-only buffer in shared memory.\n\n"
                   "Dropping it unsettled requeues the message. A `with` block acks it, or retries "
                   "it if the block raises. A view of the body stays good for as long as it lives.",
                   Lease::slots<Held>());
  define_properties(type);
  type.def("bytes", &view_of, "The body as a memoryview, with no copy. bytes(delivery) is a copy.")
      .def("text", &decoded, "The body, decoded as UTF-8.")
      .def(
          "reply",
          [](Held& self, const Body& body, const py::kwargs& options) {
            const Properties properties(options);
            return self.native().reply(body.bytes(), properties.options);
          },
          py::arg("body"),
          "Publishes to reply_to with this message's correlation id, and never waits. Returns 0 "
          "if the caller has gone or the reply does not fit, and 1 otherwise.")
      .def(
          "fail_call",
          [](Held& self, const Name& reason) { self.native().fail_call(reason.view()); },
          py::arg("reason"), "Replies as a responder that raises does: the caller gets Remote.")
      .def("ack", &ack_and_none, "The message is done with.")
      .def(
          "retry",
          [](Held& self, const Seconds& delay, const Name& reason) {
            self.retry(delay.timeout, std::string(reason.view()));
          },
          py::arg("delay") = py::none(), py::arg("reason") = "",
          "The message comes back after `delay`, by default the queue's back-off, or becomes a "
          "dead letter with `reason` after its last attempt. It waits for the body's last view to "
          "go.")
      .def(
          "release", [](Held& self) { self.release(); },
          "The message comes back without spending an attempt, once its body has no views.")
      .def(
          "reject",
          [](Held& self, const Name& reason) {
            self.give_back(
                [kept = std::string(reason.view())](Delivery& delivery) { delivery.reject(kept); });
          },
          py::arg("reason") = "", "The message becomes a dead letter, once its body has no views.")
      .def(
          "detach", [](Held& self) { return self.detach(); },
          "Moves the message to a new Delivery, which a handler's return does not ack.")
      .def("__bytes__", [](Held& self) { return py::bytes(self.native().text()); })
      .def("__bool__", [](Held& self) { return self.is_unsettled(); })
      .def("__enter__", [](Held& self) { return self.native(), box_of(self); })
      .def("__exit__", &leave_block)
      .def("__repr__", [](Held& self) -> py::object {
        if (!self.is_unsettled()) {
          return py::str("<warren.Delivery, settled>");
        }
        const std::size_t size = self.viewable().size();
        const py::object queue = str_of(self.native().queue());
        return py::str("<warren.Delivery of {} bytes from {!r}>").format(size, queue);
      });
  type.shortcut<&without_arguments<&view_of>>("bytes")
      .shortcut<&without_arguments<&decoded>>("text")
      .shortcut<&without_arguments<&ack_and_none>>("ack")
      .shortcut<&reply_plainly>("reply");
}

}  // namespace warren::python
