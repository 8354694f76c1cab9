// Publishing and loans.

#include "arguments.hpp"
#include "handles.hpp"

using namespace warren;
using namespace warren::c;

namespace {

/// The whole of a function that calls `send()`, or `send(options)` if there are any.
template <class Send>
warren_errc send_with(const warren_publish_options* options, size_t* reached, const Send& send) {
  offer(reached, 0);
  return boundary(
      [&] { offer(reached, options != nullptr ? send(Properties(options).options) : send()); });
}

warren_errc lend(warren_publisher* publisher, size_t size, warren_loan** loan, void** data,
                 Loan (Publisher::*take)(std::size_t)) {
  return boundary([&] {
    warren_loan*& handle = result(loan);
    void*& bytes = *required(data, "the place for the loan's address") = nullptr;
    Loan taken = (at(publisher).*take)(size);
    if (!taken) {
      return report(WARREN_FULL, "there is no room for the loan now; try again, or wait for one");
    }
    void* const address = taken.bytes().data();
    handle = Slots<warren_loan>::open(std::move(taken));
    bytes = address;
    return warren_errc{WARREN_OK};
  });
}

}  // namespace

warren_errc warren_queue_publish(warren_queue* queue, const void* body, size_t size,
                                 const warren_publish_options* options, size_t* reached) {
  return send_with(options, reached, [&](const auto&... given) {
    return at(queue).native.publish(body_of(body, size), given...);
  });
}

warren_errc warren_exchange_publish(warren_exchange* exchange, const char* key, const void* body,
                                    size_t size, const warren_publish_options* options,
                                    size_t* reached) {
  return send_with(options, reached, [&](const auto&... given) {
    const Exchange& to = at(exchange).native;
    return to.publish(key_for(to, key), body_of(body, size), given...);
  });
}

warren_errc warren_reply(warren_delivery* request, const void* body, size_t size,
                         const warren_publish_options* options, size_t* reached) {
  return send_with(options, reached, [&](const auto&... given) {
    return message_at(request).reply(body_of(body, size), given...);
  });
}

warren_errc warren_queue_publisher(warren_queue* queue, warren_publisher** publisher) {
  return open_into(publisher, [&] { return at(queue).native.publisher(); });
}

warren_errc warren_exchange_publisher(warren_exchange* exchange, const char* key,
                                      warren_publisher** publisher) {
  return open_into(publisher,
                   [&] { return at(exchange).native.publisher(key != nullptr ? key : ""); });
}

warren_errc warren_publisher_close(warren_publisher* publisher) { return close_handle(publisher); }

warren_errc warren_publisher_prepare(warren_publisher* publisher) {
  return boundary([&] { at(publisher).prepare(); });
}

[[gnu::flatten]] warren_errc warren_publish(warren_publisher* publisher, const void* body,
                                            size_t size) {
  return boundary([&] { at(publisher).publish(body_of(body, size)); });
}

warren_errc warren_publish_with(warren_publisher* publisher, const char* key, const void* body,
                                size_t size, const warren_publish_options* options,
                                size_t* reached) {
  return send_with(options, reached, [&](const auto&... given) {
    Publisher& to = at(publisher);
    return key != nullptr ? to.publish(key, body_of(body, size), given...)
                          : to.publish(body_of(body, size), given...);
  });
}

warren_errc warren_publish_batch(warren_publisher* publisher, const char* key,
                                 const warren_view* bodies, size_t count,
                                 const warren_publish_options* options, size_t* accepted) {
  return send_with(options, accepted, [&](const auto&... given) {
    Publisher& to = at(publisher);
    std::vector<Bytes> batch;
    batch.reserve(count);
    for (const warren_view& body :
         std::span(count != 0 ? required(bodies, "the batch") : bodies, count)) {
      batch.push_back(body_of(body.data, body.size));
    }
    try {
      return key != nullptr ? to.publish_batch(key, batch, given...)
                            : to.publish_batch(batch, given...);
    } catch (const Error& error) {
      offer(accepted, error.accepted());
      throw;
    }
  });
}

warren_errc warren_loan_take(warren_publisher* publisher, size_t size, warren_loan** loan,
                             void** data) {
  return lend(publisher, size, loan, data, &Publisher::loan);
}

warren_errc warren_loan_try_take(warren_publisher* publisher, size_t size, warren_loan** loan,
                                 void** data) {
  return lend(publisher, size, loan, data, &Publisher::try_loan);
}

warren_errc warren_loan_publish(warren_loan* loan, size_t used,
                                const warren_publish_options* options, size_t* reached) {
  return send_with(options, reached, [&](const auto&... given) {
    const std::size_t count = std::move(at(loan)).publish(used, given...);
    Slots<warren_loan>::close(loan);
    return count;
  });
}

warren_errc warren_loan_close(warren_loan* loan) { return close_handle(loan); }
