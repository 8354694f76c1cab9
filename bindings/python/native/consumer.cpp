#include "bindings/call_failure.hpp"
#include "delivery.hpp"
#include "endpoints.hpp"

namespace warren::python {

namespace {

Delivery take_ready(ConsumerHandle& self) {
  const Handle::Turn turn(self);
  return self.native().try_receive();
}

Delivery take_within(ConsumerHandle& self, Timeout timeout) {
  if (Delivery ready = take_ready(self)) [[likely]] {
    return ready;
  }
  // Without the GIL even for the spin, since the sender may be a thread of this process.
  const Handle::Turn turn(self);
  return self.released([&](Consumer& consumer) { return consumer.receive(timeout); });
}

py::object receive(ConsumerHandle& self, const Seconds& seconds) {
  Delivery delivery = take_within(self, seconds.or_forever());
  if (!delivery) {
    self.check_open();
  }
  return held_or_none(std::move(delivery), self.ack);
}

py::object try_receive(ConsumerHandle& self) { return held_or_none(take_ready(self), self.ack); }

py::object receive_plainly(ConsumerHandle& self, Call call) {
  if (call.has(0)) {
    return receive(self, Seconds());
  }
  const bool by_keyword =
      call.positional == 0 && PyTuple_GET_SIZE(call.names) == 1 &&
      PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(call.names, 0), "timeout") == 0;
  return by_keyword || call.has(1) ? receive(self, Seconds(call[0])) : py::object();
}

py::object try_receive_plainly(ConsumerHandle& self, Call call) {
  return call.has(0) ? try_receive(self) : py::object();
}

py::list receive_batch(ConsumerHandle& self, const py::object& max) {
  constexpr std::size_t longest = 4096;
  std::vector<Delivery> batch(std::min(count_of(max, "max"), longest));
  {
    const Handle::Turn turn(self);
    batch.resize(self.native().try_receive(batch));
  }
  py::list deliveries;
  for (Delivery& delivery : batch) {
    deliveries.append(box<Held>(std::move(delivery), self.ack));
  }
  return deliveries;
}

PyObject* start_iterating(PyObject* object) {
  return guarded<PyObject*>(nullptr, [&] {
    unbox<ConsumerHandle>(object).check_open();
    return Py_NewRef(object);
  });
}

PyObject* next_delivery(PyObject* object) {
  ConsumerHandle& self = unbox<ConsumerHandle>(object);
  return guarded<PyObject*>(nullptr, [&]() -> PyObject* {
    try {
      Delivery delivery = take_within(self, forever);
      return delivery ? box<Held>(std::move(delivery), self.ack).release().ptr() : nullptr;
    } catch (const Error&) {
      if (self.closed()) {
        return nullptr;
      }
      throw;
    }
  });
}

py::object try_call(CallerHandle& self, const Body& request, const Seconds& seconds) {
  const Handle::Turn turn(self);
  Delivery reply;
  const Errc code = self.asking([&](Caller& caller) {
    const Errc outcome = caller.try_call(request.bytes(), reply, seconds.timeout);
    Waiting::innermost()->throw_if_interrupted();
    return outcome;
  });
  if (code != Errc::ok && code != Errc::timeout) {
    throw bindings::call_failure(code, self.queue, reply);
  }
  return held_or_none(std::move(reply), Ack::on_receive);
}

}  // namespace

void ConsumerHandle::define(py::module_& module) {
  using Self = ConsumerHandle;
  Class<Self> type(module,
                   "Pulls messages, for one thread at a time.\n\n`for` and `async for` give each "
                   "Delivery to be settled, until the client is stopped or this is closed.",
                   {slot(Py_tp_iter, &start_iterating), slot(Py_tp_iternext, &next_delivery)});
  type.def("receive", &receive, py::arg("timeout") = py::none(),
           "The next Delivery, or None after `timeout` seconds or once the client is stopped.")
      .def("try_receive", &try_receive, "The next Delivery if one is ready, or None.")
      .def("try_receive_batch", &receive_batch, py::arg("max") = 64,
           "A list of deliveries that are ready, which may be empty.")
      .def(
          "receive_async",
          [](Self& self, const py::object& timeout) {
            return aio("receive")(self.parent(), box_of(self), timeout);
          },
          py::arg("timeout") = py::none(), "Like `receive`, to be awaited.")
      .def("__aiter__",
           [](Self& self) {
             self.check_open();
             return aio("Deliveries")(self.parent(), box_of(self));
           })
      .def("_watches", [](Self& self) { return self.watches(); })
      .shortcut<&receive_plainly>("receive")
      .shortcut<&try_receive_plainly>("try_receive");
  for (const char* name : {"fd", "fileno"}) {
    type.def(
        name,
        [](Self& self) {
          const Turn turn(self);
          return self.native().fd();
        },
        "A descriptor to poll, readable when `try_receive` has something to do.");
  }
  def_closing(type, "Stops consuming. The deliveries that it gave can still be settled.");
}

void CallerHandle::define(py::module_& module) {
  Class<CallerHandle> type(module, "Makes calls, for one thread at a time.");
  type.def("try_call", &try_call, py::arg("request"), py::arg("timeout") = py::none(),
           "The reply as a Delivery, which needs no ack, or None if none came in time.");
  def_closing(type, "Ends its reply queue.");
}

}  // namespace warren::python
