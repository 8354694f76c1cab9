#include "bindings/call_failure.hpp"
#include "delivery.hpp"
#include "routing.hpp"

namespace warren::python {

namespace {

struct Subscribed {
  static constexpr char type_name[] = "Subscription";

  void cancel() const {
    Waiting wait;
    wait.release_gil();
    native.cancel();
  }

  Subscription native;
};

py::object publish_plainly(QueueHandle& self, Call call) {
  if (!call.has(1)) {
    return {};
  }
  const Body body(call[0]);
  return py::int_(self.waiting([&](const Queue& queue) { return queue.publish(body.bytes()); }));
}

py::object add_handler(QueueHandle& self, const py::object& function, const py::dict& keywords,
                       bool serves) {
  const auto options = options_of<ConsumeOptions>(keywords);
  ClientHandle& client = client_of(self);
  const Callback::Role role{options.ack, serves, !client.has_error_handler()};
  const auto handler = [callback = client.keep(function, serves ? "a responder" : "a handler"),
                        role](Delivery& delivery) { callback->handle(delivery, role); };
  if (options.concurrency > 1) {
    client.close_at_exit();
  }
  return box<Subscribed>(Subscribed{self.released([&](const Queue& queue) {
    return serves ? queue.serve(options, handler) : queue.consume(options, handler);
  })});
}

py::object call_later(QueueHandle& self, const py::object& request, const py::object& timeout,
                      const py::object& function) {
  if (function.is_none()) {
    return aio("call")(self.parent(), box_of(self), request, timeout);
  }
  const Body body(request);
  const Seconds seconds(timeout);
  const auto on_reply = [callback = client_of(self).keep(function, "callback"),
                         name = self.native().name()](Errc code, Delivery& reply) {
    callback->notify([&]() -> py::tuple {
      if (code != Errc::ok) {
        return py::make_tuple(exception_of(bindings::call_failure(code, name, reply)), py::none());
      }
      return py::make_tuple(py::none(), py::bytes(reply.text()));
    });
  };
  self.asking(
      [&](const Queue& queue) { queue.call_async(body.bytes(), seconds.timeout, on_reply); });
  return py::none();
}

std::size_t limit_of(py::handle max) { return max.is_none() ? SIZE_MAX : count_of(max, "max"); }

void define_messaging(Class<QueueHandle>& type) {
  using Self = QueueHandle;
  type.def(
          "publish",
          [](Self& self, const Body& body, const py::kwargs& keywords) {
            const Properties properties(keywords);
            return self.waiting([&](const Queue& queue) {
              return queue.publish(body.bytes(), properties.options);
            });
          },
          py::arg("body"),
          "Waits for room if need be. Returns 1, or 0 if a full queue skipped the message.")
      .shortcut<&publish_plainly>("publish")
      .def(
          "publisher",
          [](Self& self) {
            return offspring<PublisherHandle>(client_of(self), self.native().publisher());
          },
          "A Publisher, for batches and loans.")
      .def(
          "consumer",
          [](Self& self, const py::kwargs& keywords) {
            const auto options = options_of<ConsumeOptions>(keywords);
            return offspring<ConsumerHandle>(
                client_of(self),
                self.released([&](const Queue& queue) { return queue.consumer(options); }),
                options.ack);
          },
          "A Consumer with these options.")
      .def(
          "get",
          [](Self& self, const py::object& mode) {
            const Ack ack = choice_of<Ack>(mode, "ack");
            return held_or_none(self.released([&](const Queue& queue) { return queue.get(ack); }),
                                ack);
          },
          py::arg("ack") = "manual",
          "The next message if one is ready, or None. The caller does not count as a consumer.")
      .def(
          "consume",
          [](Self& self, const py::object& handler, const py::kwargs& options) {
            return add_handler(self, handler, options, false);
          },
          py::arg("handler"),
          "Has Client.run or poll call handler(delivery) for each message. Returning acks the "
          "message, unless the handler settled or detached it; raising retries it.")
      .def(
          "serve",
          [](Self& self, const py::object& responder, const py::kwargs& options) {
            return add_handler(self, responder, options, true);
          },
          py::arg("responder"),
          "Like `consume`, but what `responder` returns, unless it is None, is the reply. What it "
          "raises acks the request and reaches the caller as Remote.")
      .def(
          "call",
          [](Self& self, const Body& request, const Seconds& seconds) {
            return py::bytes(self.asking(
                [&](const Queue& queue) { return queue.call(request.bytes(), seconds.timeout); }));
          },
          py::arg("request"), py::arg("timeout") = py::none(),
          "Publishes a request, and returns the reply. It needs no `run`.")
      .def("call_async", &call_later, py::arg("request"), py::arg("timeout") = py::none(),
           py::arg("callback") = py::none(),
           "Like `call`, to be awaited. With `callback`, it has Client.run or poll call "
           "callback(error, reply) instead, with None for one of the two.")
      .def(
          "caller",
          [](Self& self) {
            Caller caller = self.asking([](const Queue& queue) { return queue.caller(); });
            return offspring<CallerHandle>(client_of(self), std::move(caller),
                                           self.native().name());
          },
          "A Caller, whose replies are not copied.");
}

void define_upkeep(Class<QueueHandle>& type) {
  using Self = QueueHandle;
  type.def(
          "created", [](Self& self) { return self.native().created(); },
          "Whether the declaration that gave this handle made the queue.")
      .def(
          "options", [](Self& self) { return result_of(self.native().options()); },
          "The options that some declaration has set, as a dict.")
      .def(
          "stats", [](Self& self) { return result_of(self.native().stats()); },
          "Its QueueStats, read from shared memory.")
      .def(
          "peek",
          [](Self& self, const py::object& max) {
            const std::size_t limit = count_of(max, "max");
            return result_of(self.released([&](const Queue& queue) { return queue.peek(limit); }));
          },
          py::arg("max"), "Copies of the oldest messages, held ones included. It claims none.")
      .def(
          "move_to",
          [](Self& self, Self& other, const py::object& max) {
            const std::size_t limit = limit_of(max);
            const Queue target = other.native();
            return self.asking([&](const Queue& queue) { return queue.move_to(target, limit); });
          },
          py::arg("queue"), py::arg("max") = py::none(),
          "Moves the messages that are ready to another queue, and returns how many.")
      .def(
          "move_back",
          [](Self& self, const py::object& max) {
            const std::size_t limit = limit_of(max);
            return self.asking([&](const Queue& queue) { return queue.move_back(limit); });
          },
          py::arg("max") = py::none(),
          "Moves dead letters to the queues that they came from, and returns how many.")
      .def(
          "purge",
          [](Self& self) {
            return self.released([](const Queue& queue) { return queue.purge(); });
          },
          "Drops the unclaimed messages, and returns how many.")
      .def(
          "remove",
          [](Self& self, const py::kwargs& keywords) {
            const auto options = options_of<RemoveOptions>(keywords);
            return self.asking([&](const Queue& queue) { return queue.remove(options); });
          },
          "Deletes the queue, and returns how many messages were ready. With if_unused or "
          "if_empty, it raises Conflict unless that holds.");
}

}  // namespace

void QueueHandle::define(py::module_& module) {
  Class<QueueHandle> type(module, "A handle to a queue. Threads may share it.");
  define_messaging(type);
  define_upkeep(type);
  def_destination(type);
  def_publish_async(type);
  def_closing(type, "Ends this handle. A private queue goes with its last handle or consumer.");

  Class<Subscribed>(module,
                    "Names a handler. Dropping it cancels nothing; leaving its `with` does.")
      .def(
          "cancel", [](Subscribed& self) { self.cancel(); },
          "No further message is claimed. A call of the handler that is under way finishes.")
      .def("__enter__", [](Subscribed& self) { return box_of(self); })
      .def("__exit__", [](Subscribed& self, const py::args&) { self.cancel(); });
}

}  // namespace warren::python
