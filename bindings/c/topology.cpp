// Queues, exchanges and bindings.

#include "arguments.hpp"
#include "bindings/fields.hpp"
#include "handles.hpp"

using namespace warren;
using namespace warren::c;

namespace {

template <class Handle>
warren_errc rebind(Handle* destination, warren_exchange* source, const char* key,
                   const warren_header* arguments, bool binds) {
  return boundary([&] {
    const auto& to = at(destination).native;
    const Exchange& from = at(source).native;
    const Table table = table_of(arguments);
    binds ? to.bind(from, key_for(from, key), table) : to.unbind(from, key_for(from, key), table);
  });
}

}  // namespace

warren_errc warren_queue_declare(warren_client* client, const char* name,
                                 const warren_queue_options* options, warren_queue** queue) {
  return open_into(queue, [&] {
    const auto& mq = at(client);
    return mq.made(mq.native.queue(required(name, "the queue's name"), options_of(options)));
  });
}

warren_errc warren_queue_private(warren_client* client, const warren_queue_options* options,
                                 warren_queue** queue) {
  return open_into(queue, [&] {
    const auto& mq = at(client);
    return mq.made(mq.native.private_queue(options_of(options)));
  });
}

warren_errc warren_queue_attach(warren_client* client, const char* name, warren_queue** queue) {
  return open_into(queue, [&] {
    const auto& mq = at(client);
    return mq.made(mq.native.existing_queue(required(name, "the queue's name")));
  });
}

warren_errc warren_queue_close(warren_queue* queue) { return close_handle(queue); }

warren_errc warren_queue_name(warren_queue* queue, const char** name) {
  return boundary(
      [&] { *required(name, "the place for the name") = at(queue).native.name().c_str(); });
}

warren_errc warren_queue_stats(warren_queue* queue, warren_stats* stats) {
  return boundary([&] {
    const QueueStats counts = at(queue).native.stats();
    warren_stats all{};
    bindings::for_each_field<QueueStats>([&](const char*, auto of) { of(all) = of(counts); });
    fill(stats, all);
  });
}

warren_errc warren_queue_purge(warren_queue* queue, size_t* dropped) {
  return boundary([&] { offer(dropped, at(queue).native.purge()); });
}

warren_errc warren_queue_remove(warren_queue* queue, const warren_remove_options* options,
                                size_t* dropped) {
  return boundary([&] { offer(dropped, at(queue).native.remove(options_of(options))); });
}

warren_errc warren_exchange_declare(warren_client* client, const char* name, int type,
                                    const warren_exchange_options* options,
                                    warren_exchange** exchange) {
  return open_into(exchange, [&] {
    const auto& mq = at(client);
    return mq.made(mq.native.exchange(required(name, "the exchange's name"), exchange_type_of(type),
                                      options_of(options)));
  });
}

warren_errc warren_exchange_attach(warren_client* client, const char* name,
                                   warren_exchange** exchange) {
  return open_into(exchange, [&] {
    const auto& mq = at(client);
    return mq.made(mq.native.exchange(required(name, "the exchange's name")));
  });
}

warren_errc warren_exchange_close(warren_exchange* exchange) { return close_handle(exchange); }

warren_errc warren_exchange_remove(warren_exchange* exchange) {
  return boundary([&] { at(exchange).native.remove(); });
}

warren_errc warren_subscribe(warren_exchange* exchange, const char* const* keys,
                             const warren_queue_options* options, warren_queue** queue) {
  return open_into(queue, [&] {
    const auto& from = at(exchange);
    const Keys all = keys != nullptr ? Keys(keys_of(keys)) : Keys(key_for(from.native, nullptr));
    return from.made(from.native.subscribe(all, options_of(options)));
  });
}

warren_errc warren_queue_bind(warren_queue* queue, warren_exchange* source, const char* key,
                              const warren_header* arguments) {
  return rebind(queue, source, key, arguments, true);
}

warren_errc warren_queue_unbind(warren_queue* queue, warren_exchange* source, const char* key,
                                const warren_header* arguments) {
  return rebind(queue, source, key, arguments, false);
}

warren_errc warren_exchange_bind(warren_exchange* exchange, warren_exchange* source,
                                 const char* key, const warren_header* arguments) {
  return rebind(exchange, source, key, arguments, true);
}

warren_errc warren_exchange_unbind(warren_exchange* exchange, warren_exchange* source,
                                   const char* key, const warren_header* arguments) {
  return rebind(exchange, source, key, arguments, false);
}
