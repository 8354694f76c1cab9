#pragma once

// What queues and exchanges have in common.

#include "endpoints.hpp"
#include "headers.hpp"
#include "results.hpp"

namespace warren::python {

/// The arguments of a `bind` or `unbind`.
struct Route {
  Route(py::handle exchange, py::handle key, py::handle match, py::handle headers);

  Exchange source;
  std::string key;
  std::optional<Match> match;
  Table headers;
};

/// Gives the type of a queue or an exchange its name and its bindings.
template <class T>
void def_destination(Class<T>& type) {
  const auto def = [&](const char* name, bool binds, const char* doc) {
    type.def(
        name,
        [binds](T& self, const py::object& source, const py::object& key, const py::object& match,
                const py::object& headers) {
          const Route route(source, key, match, headers);
          self.asking([&](const auto& native) {
            const auto change = [&](const auto& how) {
              binds ? native.bind(route.source, how, route.headers)
                    : native.unbind(route.source, how, route.headers);
            };
            route.match ? change(*route.match) : change(route.key);
          });
          return box_of(self);
        },
        py::arg("exchange"), py::arg("key") = py::none(), py::kw_only(),
        py::arg("match") = py::none(), py::arg("headers") = py::none(), doc);
  };
  def("bind", true,
      "Gets what `exchange` routes by `key`, and returns self. A fanout needs no key, and a "
      "headers "
      "exchange takes `headers` and `match` instead.");
  def("unbind", false, "Undoes the `bind` with the same arguments, and returns self.");
  type.def(
          "name", [](T& self) { return str_of(self.native().name()); }, "Its name.")
      .def("__repr__", [](T& self) {
        const py::object name =
            self.closed() ? py::str("(closed)") : py::repr(str_of(self.native().name()));
        return py::str("<warren.{} {}>").format(T::type_name, name);
      });
}

template <class T>
void def_publish_async(Class<T>& type) {
  type.def(
      "publish_async",
      [](T& self, const py::args& arguments, const py::kwargs& options) {
        return aio("publish")(self.parent(), box_of(self).attr("publish"), arguments, options);
      },
      "Like `publish`, but awaits room instead of blocking the event loop.");
}

}  // namespace warren::python
