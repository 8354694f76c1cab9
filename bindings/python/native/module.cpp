#include "broker.hpp"
#include "delivery.hpp"
#include "endpoints.hpp"
#include "results.hpp"

PYBIND11_MODULE(_native, module) {
  using namespace warren::python;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is pybind11's
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const warren::Error&) {
      set_python_error();
    }
  });
  py::module_::import("os").attr("register_at_fork")(
      py::arg("after_in_child") = py::cpp_function([] { ++Handle::generation; }));

  Lease::define(module);
  Held::define(module);
  ConsumerHandle::define(module);
  CallerHandle::define(module);
  PublisherHandle::define(module);
  QueueHandle::define(module);
  ExchangeHandle::define(module);
  FanoutHandle::define(module);
  ClientHandle::define(module);
  define_broker(module);

  module.def("version", &warren::version, "The library's release, such as \"0.1.0\".");
  module.def(
      "default_dir", [] { return result_of(warren::default_dir()); },
      "The directory of the broker that `connect` looks for by default.");
  module.def("_without_waiting", &Waiting::refusing);
}
