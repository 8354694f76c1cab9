/* warren for C, and for languages that call C. Link warren::c, or use `pkg-config warren-c`.
 *
 * Results come through the last parameters. A new handle is set to null if the call fails. A
 * pointer for a count may be null if the count is not wanted. Names and keys end with a NUL.
 * Handles may be closed in any order, and closing a null one does nothing. */
#ifndef WARREN_WARREN_H
#define WARREN_WARREN_H

#include <warren/warren_types.h>

/* These are called with one jump and not two. */
#if defined(__GNUC__) && !defined(__clang__)
#define WARREN_HOT __attribute__((noplt))
#else
#define WARREN_HOT
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The library's release, such as "0.1.0". */
const char* warren_version(void);

/* ---- Errors */

/* Names the object, cause and remedy of this thread's last failure. It lasts until the next. */
const char* warren_error_message(void);
/* Such as "not_found". */
const char* warren_errc_name(warren_errc code);
/* Sets the message and returns WARREN_HANDLER, for a handler: `return warren_fail("no name");` */
warren_errc warren_fail(const char* reason);

/* ---- Clients */

/* Waits up to the options' timeout for a daemon. */
warren_errc warren_connect(const warren_connect_options* options, warren_client** client);
/* Ends its handlers. The connection lasts as long as anything made from it. */
warren_errc warren_client_close(warren_client* client);

/* Returns once every earlier publish to a durable queue is on disk. After WARREN_TIMEOUT or
 * WARREN_NO_BROKER the outcome is unknown. */
warren_errc warren_confirm(warren_client* client, warren_duration timeout);
/* Has warren_run or warren_poll call `callback` once, with what warren_confirm would return. */
warren_errc warren_confirm_async(warren_client* client, warren_duration timeout,
                                 warren_callback callback, void* context);

/* Calls handlers until warren_stop. */
warren_errc warren_run(warren_client* client);
/* Calls handlers for at most `max` messages that are ready now. */
warren_errc warren_poll(warren_client* client, size_t max, size_t* handled);
/* A level-triggered descriptor, readable when warren_poll has something to do. Poll it, and neither
 * read nor close it. */
warren_errc warren_client_fd(warren_client* client, int* fd);
/* Ends warren_run and every receive, now and later; publishing, acks and calls still work. It is
 * safe in a signal handler, and so sets no message. */
warren_errc warren_stop(warren_client* client);
/* Not 0 once it is stopped, or if it is no open client. */
int warren_stopped(warren_client* client);

/* ---- Queues */

/* Creates a queue, or checks the options against the one that exists. */
warren_errc warren_queue_declare(warren_client* client, const char* name,
                                 const warren_queue_options* options, warren_queue** queue);
/* A new exclusive queue with a name of the broker's choosing. */
warren_errc warren_queue_private(warren_client* client, const warren_queue_options* options,
                                 warren_queue** queue);
/* Attaches to a queue and never creates it. */
warren_errc warren_queue_attach(warren_client* client, const char* name, warren_queue** queue);
/* A private queue goes with its last handle or consumer. */
warren_errc warren_queue_close(warren_queue* queue);

/* The name lasts as long as the handle. */
warren_errc warren_queue_name(warren_queue* queue, const char** name);
warren_errc warren_queue_stats(warren_queue* queue, warren_stats* stats);
/* Drops the unclaimed messages. */
warren_errc warren_queue_purge(warren_queue* queue, size_t* dropped);
/* Deletes the queue with its messages and bindings. The handle must still be closed. */
warren_errc warren_queue_remove(warren_queue* queue, const warren_remove_options* options,
                                size_t* dropped);

/* Waits for room if need be. `reached` is 1, or 0 if a full queue skipped the message. */
warren_errc warren_queue_publish(warren_queue* queue, const void* body, size_t size,
                                 const warren_publish_options* options, size_t* reached);

/* ---- Exchanges. For a fanout or headers exchange a key may be null. */

/* `type` is WARREN_DIRECT, WARREN_FANOUT, WARREN_TOPIC or WARREN_HEADERS. */
warren_errc warren_exchange_declare(warren_client* client, const char* name, int type,
                                    const warren_exchange_options* options,
                                    warren_exchange** exchange);
/* Attaches to an exchange and never creates it. "" routes by queue name. */
warren_errc warren_exchange_attach(warren_client* client, const char* name,
                                   warren_exchange** exchange);
warren_errc warren_exchange_close(warren_exchange* exchange);
/* Deletes the exchange with its bindings. The handle must still be closed. */
warren_errc warren_exchange_remove(warren_exchange* exchange);

/* If it fails, it reached no queue. */
warren_errc warren_exchange_publish(warren_exchange* exchange, const char* key, const void* body,
                                    size_t size, const warren_publish_options* options,
                                    size_t* reached);
/* A private queue, already bound with each of `keys`, which end with a null pointer. */
warren_errc warren_subscribe(warren_exchange* exchange, const char* const* keys,
                             const warren_queue_options* options, warren_queue** queue);

/* `arguments` may be null. A headers exchange matches them: all, unless "x-match" says "any". */
warren_errc warren_queue_bind(warren_queue* queue, warren_exchange* source, const char* key,
                              const warren_header* arguments);
warren_errc warren_queue_unbind(warren_queue* queue, warren_exchange* source, const char* key,
                                const warren_header* arguments);
/* The same with an exchange as the destination. */
warren_errc warren_exchange_bind(warren_exchange* exchange, warren_exchange* source,
                                 const char* key, const warren_header* arguments);
warren_errc warren_exchange_unbind(warren_exchange* exchange, warren_exchange* source,
                                   const char* key, const warren_header* arguments);

/* ---- Publishers: the fast way to publish. A null key is the one that it was made with. */

warren_errc warren_queue_publisher(warren_queue* queue, warren_publisher** publisher);
warren_errc warren_exchange_publisher(warren_exchange* exchange, const char* key,
                                      warren_publisher** publisher);
warren_errc warren_publisher_close(warren_publisher* publisher);
/* Maps and faults in what publishing will need. */
warren_errc warren_publisher_prepare(warren_publisher* publisher);

/* The plain case: its own key, and no options. */
WARREN_HOT warren_errc warren_publish(warren_publisher* publisher, const void* body, size_t size);
/* With a timeout of WARREN_ZERO it never waits. */
warren_errc warren_publish_with(warren_publisher* publisher, const char* key, const void* body,
                                size_t size, const warren_publish_options* options,
                                size_t* reached);
/* Publishes each body in order. `accepted` says how many went, whether or not it fails. */
warren_errc warren_publish_batch(warren_publisher* publisher, const char* key,
                                 const warren_view* bodies, size_t count,
                                 const warren_publish_options* options, size_t* accepted);

/* Shared memory to build a message in, aligned to 64 bytes. It waits for room as a publish does.
 * For threads, a loan counts as its publisher. */
warren_errc warren_loan_take(warren_publisher* publisher, size_t size, warren_loan** loan,
                             void** data);
/* The same, but WARREN_FULL if there is no room now. */
warren_errc warren_loan_try_take(warren_publisher* publisher, size_t size, warren_loan** loan,
                                 void** data);
/* Publishes the first `used` bytes and closes the loan. If it fails, the loan is still whole. */
warren_errc warren_loan_publish(warren_loan* loan, size_t used,
                                const warren_publish_options* options, size_t* reached);
/* Publishes nothing. */
warren_errc warren_loan_close(warren_loan* loan);

/* ---- Handlers, which warren_run and warren_poll call. `subscription` may be null. */

warren_errc warren_consume(warren_queue* queue, const warren_consume_options* options,
                           warren_handler handler, void* context,
                           warren_subscription** subscription);
/* The responder calls warren_reply. If it fails, the request is acked and its caller is told. */
warren_errc warren_serve(warren_queue* queue, const warren_consume_options* options,
                         warren_handler responder, void* context,
                         warren_subscription** subscription);
/* Closes the handle. No further message is claimed; a call that is under way finishes. */
warren_errc warren_cancel(warren_subscription* subscription);

/* ---- Consumers */

warren_errc warren_queue_consumer(warren_queue* queue, const warren_consume_options* options,
                                  warren_consumer** consumer);
/* One wait for many queues, which take turns. */
warren_errc warren_client_consumer(warren_client* client, warren_queue* const* queues, size_t count,
                                   const warren_consume_options* options,
                                   warren_consumer** consumer);
/* Its deliveries can still be settled. */
warren_errc warren_consumer_close(warren_consumer* consumer);
/* Like warren_client_fd: readable when a receive that does not wait has something to do. */
warren_errc warren_consumer_fd(warren_consumer* consumer, int* fd);

/* With no message it returns WARREN_TIMEOUT, or WARREN_STOPPED once the client is stopped. `body`,
 * which may be null, saves a call of warren_delivery_body. */
WARREN_HOT warren_errc warren_receive(warren_consumer* consumer, warren_duration timeout,
                                      warren_delivery** delivery, warren_view* body);
/* The same for a message that is ready now. The caller does not count as a consumer. */
warren_errc warren_queue_get(warren_queue* queue, warren_delivery** delivery, warren_view* body);

/* ---- Calls */

/* Publishes a request and waits for the reply, which is then to be closed. It needs no run. */
warren_errc warren_call(warren_queue* queue, const void* request, size_t size,
                        warren_duration timeout, warren_delivery** reply);
/* Has warren_run or warren_poll call `callback` once, unless the client stops or closes first. */
warren_errc warren_call_async(warren_queue* queue, const void* request, size_t size,
                              warren_duration timeout, warren_reply_callback callback,
                              void* context);

/* ---- Deliveries. Their views are of shared memory, and end when they are settled or closed. */

/* The body is aligned to 16 bytes. */
warren_errc warren_delivery_body(warren_delivery* delivery, warren_view* body);
warren_errc warren_delivery_properties(warren_delivery* delivery, warren_properties* properties);
/* The first header of that name, or WARREN_NOT_FOUND. `type` may be null. */
warren_errc warren_delivery_header(warren_delivery* delivery, const char* name, warren_view* value,
                                   int* type);
/* Calls `visit` for each header, in order. It may not settle the delivery. */
warren_errc warren_delivery_headers(warren_delivery* delivery,
                                    void (*visit)(warren_view name, warren_view value, int type,
                                                  void* context),
                                    void* context);

/* Publishes to reply_to with the message's correlation id, and never waits. `reached` is 0 if the
 * caller has gone or the reply does not fit. */
warren_errc warren_reply(warren_delivery* request, const void* body, size_t size,
                         const warren_publish_options* options, size_t* reached);
/* Replies with a failure: the caller gets WARREN_REMOTE and the reason. */
warren_errc warren_fail_call(warren_delivery* request, const char* reason);

/* Each of these settles the message and, unless it fails, closes the handle. */

WARREN_HOT warren_errc warren_ack(warren_delivery* delivery);
/* It comes back after `delay`, or becomes a dead letter after its last attempt. */
warren_errc warren_retry(warren_delivery* delivery, warren_duration delay);
/* It comes back at once, without spending an attempt. */
warren_errc warren_release(warren_delivery* delivery);
/* It becomes a dead letter. `reason` may be null. */
warren_errc warren_reject(warren_delivery* delivery, const char* reason);
/* It comes back at once and spends an attempt, unless it is a reply or was acked on receipt. */
warren_errc warren_delivery_close(warren_delivery* delivery);

/* Moves the message to a new handle, which outlasts the handler that was given it. */
warren_errc warren_delivery_detach(warren_delivery* delivery, warren_delivery** detached);

/* ---- The daemon, on a thread of this process */

warren_errc warren_broker_start(const warren_broker_options* options, warren_broker** broker);
/* For the connect option `dir`. It lasts as long as the handle. */
warren_errc warren_broker_dir(warren_broker* broker, const char** dir);
warren_errc warren_broker_close(warren_broker* broker);

#ifdef __cplusplus
}
#endif

#endif
