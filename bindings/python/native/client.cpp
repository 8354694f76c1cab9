#include <set>

#include "endpoints.hpp"
#include "results.hpp"

namespace warren::python {

namespace {

py::object exchange_in(ClientHandle& self, Exchange exchange, bool as_fanout) {
  return as_fanout ? offspring<FanoutHandle>(self, std::move(exchange))
                   : offspring<ExchangeHandle>(self, std::move(exchange));
}

Exchange declare_exchange(ClientHandle& self, const Name& name, ExchangeType type,
                          const py::dict& keywords) {
  const auto options = options_of<ExchangeOptions>(keywords);
  return self.asking(
      [&](const Client& client) { return client.exchange(name.view(), type, options); });
}

py::object any_exchange(ClientHandle& self, const Name& name, const py::object& type,
                        const py::kwargs& keywords) {
  if (!type.is_none()) {
    return exchange_in(
        self, declare_exchange(self, name, choice_of<ExchangeType>(type, "type"), keywords), false);
  }
  if (!keywords.empty()) {
    throw py::type_error("an exchange's options need its type; without that it only attaches");
  }
  return exchange_in(
      self, self.asking([&](const Client& client) { return client.exchange(name.view()); }), false);
}

py::object consumer_of_many(ClientHandle& self, const py::object& handles,
                            const py::kwargs& keywords) {
  const auto options = options_of<ConsumeOptions>(keywords);
  std::vector<Queue> queues;
  for (const py::handle handle : handles) {
    auto* const queue = try_unbox<QueueHandle>(handle);
    if (queue == nullptr) {
      refuse_type("each of queues", "a Queue", handle);
    }
    queues.push_back(queue->native());
  }
  return offspring<ConsumerHandle>(
      self, self.released([&](const Client& client) { return client.consumer(queues, options); }),
      options.ack);
}

py::object confirm_later(ClientHandle& self, const py::object& timeout,
                         const py::object& function) {
  if (function.is_none()) {
    return aio("confirm")(box_of(self), timeout);
  }
  const Seconds seconds(timeout);
  const auto on_outcome = [callback = self.keep(function, "callback")](
                              const std::optional<Error>& failure) {
    callback->notify([&] { return py::make_tuple(failure ? exception_of(*failure) : py::none()); });
  };
  self.released([&](const Client& client) { client.confirm_async(seconds.timeout, on_outcome); });
  return py::none();
}

/// Runs handlers. Closing the client stops it, which ends the loop with no error.
template <class Loop>
std::size_t dispatch(ClientHandle& self, const Loop& loop) {
  const Handle::Use kept(self);
  const Client& client = self.native();
  Waiting wait;
  wait.release_gil();
  const std::size_t handled = loop(client);
  wait.throw_if_interrupted();
  return handled;
}

template <auto List>
py::object listing(ClientHandle& self, const py::object& only) {
  const Name name = only.is_none() ? Name() : Name(only);
  const auto filter = only.is_none() ? std::nullopt : std::optional(name.view());
  return result_of(self.asking([&](const Client& client) { return (client.*List)(filter); }));
}

void define_declarations(Class<ClientHandle>& type) {
  using Self = ClientHandle;
  type.def(
          "queue",
          [](Self& self, const Name& name, const py::kwargs& keywords) {
            const auto options = options_of<QueueOptions>(keywords);
            return offspring<QueueHandle>(self, self.asking([&](const Client& client) {
              return client.queue(name.view(), options);
            }));
          },
          py::arg("name"), "Declares a Queue: creates it, or checks the options against it.")
      .def(
          "private_queue",
          [](Self& self, const py::kwargs& keywords) {
            const auto options = options_of<QueueOptions>(keywords);
            return offspring<QueueHandle>(self, self.asking([&](const Client& client) {
              return client.private_queue(options);
            }));
          },
          "A new exclusive Queue with a name of the broker's choosing.")
      .def(
          "existing_queue",
          [](Self& self, const Name& name) {
            return offspring<QueueHandle>(self, self.asking([&](const Client& client) {
              return client.existing_queue(name.view());
            }));
          },
          py::arg("name"), "Attaches to a Queue, and never creates it.")
      .def(
          "remove_queue",
          [](Self& self, const Name& name) {
            self.asking([&](const Client& client) { client.remove_queue(name.view()); });
          },
          py::arg("name"), "Deletes a queue without attaching to it, and so a damaged one too.")
      .def("exchange", &any_exchange, py::arg("name"), py::arg("type") = py::none(),
           "Attaches to an Exchange, or with `type` declares it. \"\" routes by queue name.")
      .def("consumer", &consumer_of_many, py::arg("queues"),
           "One Consumer for many queues, which take turns.");
  const auto declare = [&](const char* method, ExchangeType kind, const char* doc) {
    type.def(
        method,
        [kind](Self& self, const Name& name, const py::kwargs& options) {
          return exchange_in(self, declare_exchange(self, name, kind, options),
                             kind == ExchangeType::fanout);
        },
        py::arg("name"), doc);
  };
  declare("direct", ExchangeType::direct, "Declares an Exchange that routes by whole keys.");
  declare("topic", ExchangeType::topic,
          "Declares an Exchange that routes by patterns with * and #.");
  declare("headers", ExchangeType::headers, "Declares an Exchange that routes by headers.");
  declare("fanout", ExchangeType::fanout, "Declares a Fanout.");
}

void define_loop(Class<ClientHandle>& type) {
  using Self = ClientHandle;
  type.def(
          "confirm",
          [](Self& self, const Seconds& seconds) {
            self.released([&](const Client& client) { client.confirm(seconds.timeout); });
          },
          py::arg("timeout") = py::none(),
          "Returns once every earlier publish to a durable queue is on disk. After Timeout or "
          "NoBroker the outcome is unknown.")
      .def("confirm_async", &confirm_later, py::arg("timeout") = py::none(),
           py::arg("callback") = py::none(),
           "Like `confirm`, to be awaited. With `callback`, it has `run` or `poll` call "
           "callback(error) instead, with None for success.")
      .def(
          "run",
          [](Self& self) { dispatch(self, [](const Client& client) { return client.run(), 0; }); },
          "Calls handlers until `stop` or `close`.")
      .def(
          "run_async", [](Self& self) { return aio("run")(box_of(self)); },
          "Like `run`, to be awaited.")
      .def(
          "poll",
          [](Self& self, const py::object& max) {
            const std::size_t limit = count_of(max, "max");
            return dispatch(self, [&](const Client& client) { return client.poll(limit); });
          },
          py::arg("max") = 64,
          "Calls handlers for messages that are ready now, and returns how many.")
      .def(
          "stop",
          [](Self& self) {
            if (!self.closed()) {
              self.native().stop();
            }
          },
          "Ends `run` and every `receive`, now and later. Publishing, acks and calls still work.")
      .def(
          "stopped", [](Self& self) { return self.closed() || self.native().stopped(); },
          "Whether it has been stopped or closed.")
      .def("_watches", [](Self& self) { return self.watches(); })
      .def("_seconds", [](Self& self, const Seconds& seconds) {
        return result_of(seconds.timeout == Timeout() ? self.timeout() : seconds.timeout);
      });
  for (const char* name : {"fd", "fileno"}) {
    type.def(
        name,
        [](Self& self) { return self.released([](const Client& client) { return client.fd(); }); },
        "A descriptor to poll, readable when `poll` has something to do.");
  }
}

}  // namespace

py::object ClientHandle::connect(const py::object& on_error, ConnectOptions options) {
  std::shared_ptr<Callback> callback;
  if (!on_error.is_none()) {
    callback = std::make_shared<Callback>(on_error, "on_error");
    options.on_error = [callback](const Error& error) {
      callback->notify([&] { return py::make_tuple(reported(error)); });
    };
  }
  const Timeout timeout = options.timeout;
  Client client = [&] {
    Waiting wait;
    wait.release_gil();
    return warren::connect(std::move(options));
  }();
  py::object boxed = box<ClientHandle>(std::move(client), timeout);
  if (callback) {
    unbox<ClientHandle>(boxed).callbacks_.push_back(*callback);
    unbox<ClientHandle>(boxed).has_error_handler_ = true;
  }
  return boxed;
}

std::shared_ptr<Callback> ClientHandle::keep(const py::object& function, std::string_view what) {
  auto callback = std::make_shared<Callback>(function, what);
  callbacks_.push_back(*callback);
  return callback;
}

namespace {

/// Never destroyed, since Python leaves some objects behind.
std::set<ClientHandle*>& threaded_clients = *new std::set<ClientHandle*>;

void end_threads() {
  note_exit();
  while (!threaded_clients.empty()) {
    const py::object client = box_of(*threaded_clients.extract(threaded_clients.begin()).value());
    unbox<ClientHandle>(client).close();
  }
}

}  // namespace

void ClientHandle::close_at_exit() {
  check_open();
  threaded_clients.insert(this);
}

void ClientHandle::release() noexcept {
  threaded_clients.erase(this);
  std::optional<Client> client = std::exchange(native_, std::nullopt);
  // It waits for handlers on other threads, and they need the GIL.
  Waiting wait;
  wait.release_gil();
  client.reset();
}

int ClientHandle::traverse(visitproc visit, void* arg) const {
  for (const Callback& callback : callbacks_) {
    Py_VISIT(callback.function().ptr());
  }
  return Handle::traverse(visit, arg);
}

void ClientHandle::define(py::module_& module) {
  using Self = ClientHandle;
  Class<Self> type(module, "A connection to the broker, made by `connect`. Threads may share it.");
  define_declarations(type);
  define_loop(type);
  type.def("queues", &listing<&Client::queues>, py::arg("name") = py::none(),
           "A QueueInfo for each queue, or for the one that is named.")
      .def("exchanges", &listing<&Client::exchanges>, py::arg("name") = py::none(),
           "An ExchangeInfo for each exchange, or for the one that is named.")
      .def(
          "bindings",
          [](Self& self) {
            return result_of(self.asking([](const Client& client) { return client.bindings(); }));
          },
          "Every Binding.")
      .def(
          "status",
          [](Self& self) {
            return result_of(self.asking([](const Client& client) { return client.status(); }));
          },
          "The BrokerStatus.");
  def_closing(type, "Stops the client, and closes all that was made from it but deliveries.");

  module.def(
      "connect",
      [](const py::object& on_error, const py::kwargs& keywords) {
        return connect(on_error, options_of<ConnectOptions>(keywords));
      },
      py::kw_only(), py::arg("on_error") = py::none(),
      "A Client. It waits up to `timeout` for a daemon to serve `dir`. on_error(error) gets "
      "the failures that have no caller, which otherwise go to stderr.");
  py::module_::import("atexit").attr("register")(py::cpp_function(&end_threads));
}

}  // namespace warren::python
