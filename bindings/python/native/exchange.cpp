#include "routing.hpp"

namespace warren::python {

namespace {

Exchange exchange_of(py::handle object) {
  if (auto* fanout = try_unbox<FanoutHandle>(object)) {
    return fanout->native();
  }
  if (auto* exchange = try_unbox<ExchangeHandle>(object)) {
    return exchange->native();
  }
  refuse_type("exchange", "an Exchange or a Fanout", object);
}

template <class T>
std::size_t publish_by_key(T& self, std::string_view key, const Body& body,
                           const py::dict& keywords) {
  const Properties properties(keywords);
  return self.waiting([&](const Exchange& exchange) {
    return exchange.publish(key, body.bytes(), properties.options);
  });
}

template <class T>
py::object publish_plainly_by_key(T& self, Call call) {
  constexpr bool has_key = std::same_as<T, ExchangeHandle>;
  if (!call.has(has_key ? 2 : 1)) {
    return {};
  }
  const Name key = has_key ? Name(call[0]) : Name();
  const Body body(call[has_key ? 1 : 0]);
  return py::int_(self.waiting(
      [&](const Exchange& exchange) { return exchange.publish(key.view(), body.bytes()); }));
}

template <class T>
py::object publisher_by_key(T& self, std::string_view key) {
  return offspring<PublisherHandle>(client_of(self), self.native().publisher(key));
}

py::object subscribe_to(ExchangeHandle& self, const py::object& keys, const py::object& match,
                        const py::object& headers, const py::kwargs& keywords) {
  const auto options = options_of<QueueOptions>(keywords);
  const bool by_headers = !match.is_none() || !headers.is_none();
  if (by_headers == !keys.is_none()) {
    throw py::type_error("subscribe takes either keys, or headers for a headers exchange");
  }
  const auto names = by_headers ? std::vector<std::string>() : keys_of(keys, "keys");
  const Table table = table_of(headers);
  const Match how = match.is_none() ? Match::all : choice_of<Match>(match, "match");
  return offspring<QueueHandle>(client_of(self), self.asking([&](const Exchange& exchange) {
    return by_headers ? exchange.subscribe(how, table, options)
                      : exchange.subscribe(names, options);
  }));
}

template <class T>
void def_exchange(Class<T>& type) {
  def_destination(type);
  def_publish_async(type);
  type.template shortcut<&publish_plainly_by_key<T>>("publish")
      .def(
          "remove",
          [](T& self) { self.asking([](const Exchange& exchange) { exchange.remove(); }); },
          "Deletes the exchange, with the bindings from it and to it.")
      .def(
          "remove_if_unused",
          [](T& self) {
            return self.asking(
                [](const Exchange& exchange) { return exchange.remove_if_unused(); });
          },
          "Deletes the exchange unless something is bound to it, and returns whether it is gone.");
}

}  // namespace

Route::Route(py::handle exchange, py::handle given_key, py::handle given_match,
             py::handle given_headers)
    : source(exchange_of(exchange)), headers(table_of(given_headers)) {
  if (!given_key.is_none()) {
    key = Name(given_key).view();
  } else if (source.type() == ExchangeType::direct || source.type() == ExchangeType::topic) {
    throw py::type_error("a binding to a direct or topic exchange needs a key");
  }
  if (!given_match.is_none()) {
    match = choice_of<Match>(given_match, "match");
  } else if (given_key.is_none() && source.type() == ExchangeType::headers) {
    match = Match::all;
  }
  if (match && !given_key.is_none()) {
    throw py::type_error("a binding takes either a key, or match for a headers exchange");
  }
}

void ExchangeHandle::define(py::module_& module) {
  using Self = ExchangeHandle;
  Class<Self> exchange(module, "A direct, topic or headers exchange. Threads may share it.");
  exchange
      .def(
          "publish",
          [](Self& self, const Name& key, const Body& body, const py::kwargs& options) {
            return publish_by_key(self, key.view(), body, options);
          },
          py::arg("key"), py::arg("body"),
          "Returns the number of queues reached. If it raises, it reached none.")
      .def(
          "publisher",
          [](Self& self, const Name& key) { return publisher_by_key(self, key.view()); },
          py::arg("key") = "", "A Publisher, which uses `key` unless a call gives another.")
      .def("subscribe", &subscribe_to, py::arg("keys") = py::none(), py::kw_only(),
           py::arg("match") = py::none(), py::arg("headers") = py::none(),
           "A private Queue with these options, already bound by each key or by the headers.")
      .def(
          "type", [](Self& self) { return result_of(self.native().type()); }, "Its ExchangeType.")
      .def(
          "route",
          [](Self& self, const Name& key, const py::object& headers, const py::object& more_keys) {
            const Table table = table_of(headers);
            const auto keys = keys_of(more_keys, "more_keys");
            const std::vector<std::string_view> views(keys.begin(), keys.end());
            return result_of(self.asking(
                [&](const Exchange& native) { return native.route(key.view(), table, views); }));
          },
          py::arg("key") = "", py::kw_only(), py::arg("headers") = py::none(),
          py::arg("more_keys") = py::tuple(),
          "The names of the queues that such a message would reach. It sends nothing.");
  def_exchange(exchange);
}

void FanoutHandle::define(py::module_& module) {
  using Self = FanoutHandle;
  Class<Self> fanout(module, "An exchange that copies to every bound queue. Threads may share it.");
  fanout
      .def(
          "publish",
          [](Self& self, const Body& body, const py::kwargs& options) {
            return publish_by_key(self, {}, body, options);
          },
          py::arg("body"), "Returns the number of queues reached. If it raises, it reached none.")
      .def(
          "publisher", [](Self& self) { return publisher_by_key(self, {}); }, "A Publisher.")
      .def(
          "subscribe",
          [](Self& self, const py::kwargs& keywords) {
            const auto options = options_of<QueueOptions>(keywords);
            return offspring<QueueHandle>(client_of(self), self.asking([&](const Exchange& native) {
              return Fanout(native).subscribe(options);
            }));
          },
          "A private Queue with these options, already bound.");
  def_exchange(fanout);
}

}  // namespace warren::python
