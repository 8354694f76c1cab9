#include "broker.hpp"

#include <list>

#include "client.hpp"
#include "results.hpp"

namespace warren::python {

namespace {

/// Those that Python leaves behind end with the process, and remove what is temporary.
std::list<Broker> brokers;

class BrokerHandle final : public Holder<BrokerHandle, std::list<Broker>::iterator> {
 public:
  static constexpr char type_name[] = "Broker";
  using Holder::Holder;

  static py::object start(const py::dict& keywords, bool temporary) {
    auto options = options_of<BrokerOptions>(keywords);
    if (temporary && !options.dir.empty()) {
      throw py::type_error("a temporary broker chooses its own dir; use Broker(dir=...)");
    }
    Broker broker = [&] {
      Waiting wait;
      wait.release_gil();
      return temporary ? Broker::temporary(std::move(options)) : Broker(std::move(options));
    }();
    return box<BrokerHandle>(brokers.insert(brokers.end(), std::move(broker)));
  }

 private:
  void release() noexcept override {
    std::list<Broker> ending;
    ending.splice(ending.end(), brokers, *native_);
    Waiting wait;
    wait.release_gil();
    ending.clear();
  }
};

PyObject* new_broker(PyTypeObject* /*type*/, PyObject* arguments, PyObject* keywords) {
  return guarded<PyObject*>(nullptr, [&] {
    if (PyTuple_GET_SIZE(arguments) != 0) {
      throw py::type_error("Broker takes only keywords, such as dir=");
    }
    const py::dict options =
        keywords != nullptr ? py::reinterpret_borrow<py::dict>(keywords) : py::dict();
    return BrokerHandle::start(options, false).release().ptr();
  });
}

py::object connect_to(BrokerHandle& self, const py::object& on_error, const py::kwargs& keywords) {
  auto options = options_of<ConnectOptions>(keywords);
  if (!options.dir.empty()) {
    throw py::type_error("Broker.connect takes no dir; use warren.connect for another broker");
  }
  options.dir = self.native()->dir();
  py::object client = ClientHandle::connect(on_error, std::move(options));
  unbox<ClientHandle>(client).join(box_of(self), self);
  return client;
}

}  // namespace

void define_broker(py::module_& module) {
  Class<BrokerHandle> type(
      module,
      "Broker(*, dir, data, group, memory, reset, salvage)\n\nThe daemon, on a "
      "thread of this process, with warrend's defaults.",
      {slot(Py_tp_new, &new_broker)});
  type.def(
          "dir",
          [](BrokerHandle& self) { return result_of(std::filesystem::path(self.native()->dir())); },
          "Its directory, for `connect` or $WARREN_DIR.")
      .def("connect", &connect_to, py::kw_only(), py::arg("on_error") = py::none(),
           "A Client, which keeps the broker alive and is closed with it.");
  def_closing(type, "Stops serving. The queues stay for the next daemon, unless it is temporary.");
  type.type().attr("temporary") = py::staticmethod(py::cpp_function(
      [](const py::kwargs& options) { return BrokerHandle::start(options, true); },
      py::name("temporary"), "A private Broker, for tests, which removes all that it stored."));
}

}  // namespace warren::python
