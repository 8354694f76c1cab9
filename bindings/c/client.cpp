// Clients and the embedded broker.

#include "arguments.hpp"
#include "handles.hpp"

using namespace warren;
using namespace warren::c;

warren_errc warren_connect(const warren_connect_options* options, warren_client** client) {
  return open_into(client, [&] {
    return Stoppable<Client>{connect(options_of(options)), std::make_shared<std::atomic<bool>>()};
  });
}

warren_errc warren_client_close(warren_client* client) { return close_handle(client); }

warren_errc warren_confirm(warren_client* client, warren_duration timeout) {
  return boundary([&] { at(client).native.confirm(timeout_of(timeout)); });
}

warren_errc warren_confirm_async(warren_client* client, warren_duration timeout,
                                 warren_callback callback, void* context) {
  return boundary([&] {
    required(callback, "the callback");
    at(client).native.confirm_async(timeout_of(timeout), [=](const std::optional<Error>& failure) {
      callback(failure ? report(*failure) : WARREN_OK, context);
    });
  });
}

warren_errc warren_run(warren_client* client) {
  return boundary([&] { at(client).native.run(); });
}

warren_errc warren_poll(warren_client* client, size_t max, size_t* handled) {
  return boundary([&] { offer(handled, at(client).native.poll(max)); });
}

warren_errc warren_client_fd(warren_client* client, int* fd) {
  return boundary([&] { *required(fd, "the place for the descriptor") = at(client).native.fd(); });
}

warren_errc warren_stop(warren_client* client) {
  const auto* const open = Slots<warren_client>::find(client);
  if (open == nullptr) {
    return client == nullptr ? WARREN_INVALID_ARGUMENT : WARREN_INVALID_STATE;
  }
  *open->stopped = true;
  open->native.stop();
  return WARREN_OK;
}

int warren_stopped(warren_client* client) {
  const auto* const open = Slots<warren_client>::find(client);
  return open == nullptr || open->native.stopped() ? 1 : 0;
}

warren_errc warren_broker_start(const warren_broker_options* options, warren_broker** broker) {
  return open_into(broker, [&] {
    const std::int64_t temporary = whole(options).temporary;
    return temporary != 0 && temporary != WARREN_ZERO ? Broker::temporary(options_of(options))
                                                      : Broker(options_of(options));
  });
}

warren_errc warren_broker_dir(warren_broker* broker, const char** dir) {
  return boundary(
      [&] { *required(dir, "the place for the directory") = at(broker).dir().c_str(); });
}

warren_errc warren_broker_close(warren_broker* broker) { return close_handle(broker); }
