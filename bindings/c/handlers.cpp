// Handlers and calls.

#include <fmt/core.h>

#include "arguments.hpp"
#include "bindings/call_failure.hpp"
#include "handles.hpp"

using namespace warren;
using namespace warren::c;

namespace {

/// Gives a message a handle for a scope, and takes back what was not settled or detached.
class Lent {
 public:
  explicit Lent(Delivery& delivery)
      : delivery_(delivery), handle_(Slots<warren_delivery>::open(std::move(delivery))) {}
  Lent(Lent&&) = delete;
  ~Lent() {
    if (Received* const received = Slots<warren_delivery>::find(handle_)) {
      delivery_ = std::move(received->delivery);
      Slots<warren_delivery>::close(handle_);
    }
  }

  warren_delivery* handle() const noexcept { return handle_; }

 private:
  Delivery& delivery_;
  warren_delivery* handle_;
};

struct HandlerCall {
  HandlerCall(warren_handler function, void* given) noexcept : handler(function), context(given) {}
  HandlerCall(HandlerCall&&) = delete;
  ~HandlerCall() {
    if (release_context != nullptr) {
      release_context(context);
    }
  }

  void operator()(Delivery& delivery) const {
    report(WARREN_OK, "");  // So that an earlier failure is not taken for this one's reason.
    if (const warren_errc code = handler(Lent(delivery).handle(), context); code != WARREN_OK) {
      const std::string_view reason = warren_error_message();
      throw std::runtime_error(reason.empty() ? fmt::format("it returned {}", code)
                                              : std::string(reason));
    }
  }

  warren_handler handler;
  void* context;
  void (*release_context)(void*) = nullptr;
};

warren_errc add_handler(warren_queue* queue, const warren_consume_options* options,
                        warren_handler handler, void* context, warren_subscription** subscription,
                        bool serves) {
  offer(subscription, nullptr);
  return boundary([&] {
    const Queue& from = at(queue).native;
    const auto call = std::make_shared<HandlerCall>(required(handler, "the handler"), context);
    const auto handle = [call](Delivery& delivery) { (*call)(delivery); };
    const Subscription added = serves ? from.serve(options_of(options), handle)
                                      : from.consume(options_of(options), handle);
    call->release_context = whole(options).release_context;
    if (subscription != nullptr) {
      *subscription = Slots<warren_subscription>::open(added);
    }
  });
}

}  // namespace

warren_errc warren_consume(warren_queue* queue, const warren_consume_options* options,
                           warren_handler handler, void* context,
                           warren_subscription** subscription) {
  return add_handler(queue, options, handler, context, subscription, false);
}

warren_errc warren_serve(warren_queue* queue, const warren_consume_options* options,
                         warren_handler responder, void* context,
                         warren_subscription** subscription) {
  return add_handler(queue, options, responder, context, subscription, true);
}

warren_errc warren_cancel(warren_subscription* subscription) {
  return boundary([&] {
    const Subscription cancelled = at(subscription);
    Slots<warren_subscription>::close(subscription);
    cancelled.cancel();
  });
}

warren_errc warren_call(warren_queue* queue, const void* request, size_t size,
                        warren_duration timeout, warren_delivery** reply) {
  return open_into(reply, [&] {
    return std::make_unique<std::string>(
        at(queue).native.call(body_of(request, size), timeout_of(timeout)));
  });
}

warren_errc warren_call_async(warren_queue* queue, const void* request, size_t size,
                              warren_duration timeout, warren_reply_callback callback,
                              void* context) {
  return boundary([&] {
    const Queue& to = at(queue).native;
    required(callback, "the callback");
    to.call_async(body_of(request, size), timeout_of(timeout),
                  [callback, context, name = to.name()](Errc code, Delivery& reply) {
                    if (code == Errc::ok) {
                      callback(WARREN_OK, Lent(reply).handle(), context);
                    } else {
                      callback(report(bindings::call_failure(code, name, reply)), nullptr, context);
                    }
                  });
  });
}
