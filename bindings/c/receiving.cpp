// Consumers and deliveries.

#include "arguments.hpp"
#include "handles.hpp"

using namespace warren;
using namespace warren::c;

namespace {

using Deliveries = Slots<warren_delivery>;

ConsumeOptions pulling(const warren_consume_options* options) {
  if (whole(options).release_context != nullptr) {
    throw Error(Errc::invalid_argument, "release_context is for handlers; leave it unset");
  }
  return options_of(options);
}

[[gnu::noinline]] warren_errc report_none(bool stopped) {
  return stopped ? report(WARREN_STOPPED, "the client is stopped")
                 : report(WARREN_TIMEOUT, "no message came in time");
}

/// The whole of a function that gives the caller what `take` returns.
template <class Handle, class Take>
warren_errc hand_over(Handle* from, warren_delivery** delivery, warren_view* body,
                      const Take& take) {
  offer(body, view_of({}));
  return boundary([&]() -> warren_errc {
    warren_delivery*& handle = result(delivery);
    auto& source = at(from);
    bool taken = false;
    const auto receive = [&] {
      Delivery message = take(source.native);
      if ((taken = static_cast<bool>(message))) [[likely]] {
        offer(body, {message.text().data(), message.text().size()});
      }
      return message;
    };
    warren_delivery* opened = nullptr;
    if constexpr (std::same_as<Handle, warren_consumer>) {
      opened = source.berth.open(receive);
    } else {
      opened = Deliveries::open(receive);
    }
    if (!taken) [[unlikely]] {
      Deliveries::close(opened);
      return report_none(*source.stopped);
    }
    handle = opened;
    return WARREN_OK;
  });
}

template <class Settle>
warren_errc settle(warren_delivery* delivery, const Settle& outcome) {
  return boundary([&] {
    outcome(message_at(delivery));
    Deliveries::close(delivery);
  });
}

}  // namespace

warren_errc warren_queue_consumer(warren_queue* queue, const warren_consume_options* options,
                                  warren_consumer** consumer) {
  return open_into(consumer, [&] {
    const auto& from = at(queue);
    return from.made(from.native.consumer(pulling(options)));
  });
}

warren_errc warren_client_consumer(warren_client* client, warren_queue* const* queues, size_t count,
                                   const warren_consume_options* options,
                                   warren_consumer** consumer) {
  return open_into(consumer, [&] {
    const auto& mq = at(client);
    std::vector<Queue> all;
    all.reserve(count);
    for (const warren_queue* queue : std::span(required(queues, "the array of queues"), count)) {
      all.push_back(at(queue).native);
    }
    return mq.made(mq.native.consumer(all, pulling(options)));
  });
}

warren_errc warren_consumer_close(warren_consumer* consumer) { return close_handle(consumer); }

warren_errc warren_consumer_fd(warren_consumer* consumer, int* fd) {
  return boundary(
      [&] { *required(fd, "the place for the descriptor") = at(consumer).native.fd(); });
}

[[gnu::flatten]] warren_errc warren_receive(warren_consumer* consumer, warren_duration timeout,
                                            warren_delivery** delivery, warren_view* body) {
  return hand_over(consumer, delivery, body, [&](Consumer& from) {
    return timeout == 0 ? from.try_receive() : from.receive(timeout_of(timeout));
  });
}

warren_errc warren_queue_get(warren_queue* queue, warren_delivery** delivery, warren_view* body) {
  return hand_over(queue, delivery, body, [](const Queue& from) { return from.get(); });
}

[[gnu::flatten]] warren_errc warren_delivery_body(warren_delivery* delivery, warren_view* body) {
  return boundary([&] {
    const Received& received = at(delivery);
    const std::string_view text = received.reply ? *received.reply : received.delivery.text();
    *required(body, "the place for the body") = {text.data(), text.size()};
  });
}

warren_errc warren_delivery_properties(warren_delivery* delivery, warren_properties* properties) {
  return boundary([&] {
    const Delivery& message = message_at(delivery);
    const auto priority = message.priority();
    fill(properties, {.size = 0,
                      .key = view_of(message.key()),
                      .exchange = view_of(message.exchange()),
                      .queue = view_of(message.queue()),
                      .correlation_id = view_of(message.correlation_id()),
                      .reply_to = view_of(message.reply_to()),
                      .content_type = view_of(message.content_type()),
                      .priority = priority ? *priority : -1,
                      .redelivered = message.redelivered() ? 1 : 0,
                      .attempt = message.attempt()});
  });
}

warren_errc warren_delivery_header(warren_delivery* delivery, const char* name, warren_view* value,
                                   int* type) {
  return boundary([&]() -> warren_errc {
    const std::string_view wanted = required(name, "the header's name");
    *required(value, "the place for the value") = view_of({});
    for (const Header& header : message_at(delivery).headers()) {
      if (header.name == wanted) {
        *value = view_of(header.value);
        offer(type, static_cast<int>(header.type));
        return WARREN_OK;
      }
    }
    return report(WARREN_NOT_FOUND, "the message has no header of that name");
  });
}

warren_errc warren_delivery_headers(warren_delivery* delivery,
                                    void (*visit)(warren_view name, warren_view value, int type,
                                                  void* context),
                                    void* context) {
  return boundary([&] {
    required(visit, "the visitor");
    for (const Header& header : message_at(delivery).headers()) {
      at(delivery);  // The visitor may have settled it after all.
      visit(view_of(header.name), view_of(header.value), static_cast<int>(header.type), context);
    }
  });
}

warren_errc warren_fail_call(warren_delivery* request, const char* reason) {
  return boundary([&] { message_at(request).fail_call(required(reason, "the reason")); });
}

[[gnu::flatten]] warren_errc warren_ack(warren_delivery* delivery) {
  return boundary([&] {
    if (Received& received = at(delivery); !received.reply) [[likely]] {
      received.delivery.ack();
    }
    Deliveries::close(delivery);
  });
}

warren_errc warren_retry(warren_delivery* delivery, warren_duration delay) {
  return settle(delivery, [&](Delivery& message) { message.retry(timeout_of(delay)); });
}

warren_errc warren_release(warren_delivery* delivery) {
  return settle(delivery, [](Delivery& message) { message.release(); });
}

warren_errc warren_reject(warren_delivery* delivery, const char* reason) {
  return settle(delivery,
                [&](Delivery& message) { message.reject(reason != nullptr ? reason : ""); });
}

warren_errc warren_delivery_close(warren_delivery* delivery) { return close_handle(delivery); }

warren_errc warren_delivery_detach(warren_delivery* delivery, warren_delivery** detached) {
  return boundary([&] {
    warren_delivery*& handle = result(detached);
    handle = Deliveries::open(std::move(at(delivery)));
    Deliveries::close(delivery);
  });
}
