#pragma once

#include "arguments.hpp"
#include "handlers.hpp"

namespace warren::python {

class ClientHandle final : public Holder<ClientHandle, Client> {
 public:
  static constexpr char type_name[] = "Client";

  ClientHandle(Client client, Timeout timeout) noexcept
      : Holder(std::move(client)), timeout_(timeout) {}

  static void define(py::module_& module);
  static py::object connect(const py::object& on_error, ConnectOptions options);

  /// A function for the C++ client to keep.
  std::shared_ptr<Callback> keep(const py::object& function, std::string_view what);
  bool has_error_handler() const noexcept { return has_error_handler_; }
  Timeout timeout() const noexcept { return timeout_; }
  /// It has threads that call Python, so it must close before the interpreter ends.
  void close_at_exit();

  int traverse(visitproc visit, void* arg) const;

 private:
  void stop() override { native_->stop(); }
  void release() noexcept override;

  Timeout timeout_;
  bool has_error_handler_ = false;
  Chain<Callback> callbacks_;
};

/// The client of a queue, exchange, consumer or publisher.
inline ClientHandle& client_of(const Handle& handle) {
  return unbox<ClientHandle>(handle.parent());
}

/// Something of warren/_aio.py, which is imported at its first use since asyncio is slow to load.
inline py::object aio(const char* name) { return package("_aio", name); }

}  // namespace warren::python
