/* The handles, codes and options of the C API. Include <warren/warren.h>. */
#ifndef WARREN_TYPES_H
#define WARREN_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(readability-identifier-naming): C has no namespaces, and these are C's names */

/* A handle is a checked ticket and points to nothing. One that is null, closed or of another type
 * gives an error. A client, queue or exchange may be shared among threads; the others are for one
 * thread at a time. No handle may be closed while another thread is using it. */
typedef struct warren_client warren_client;
typedef struct warren_queue warren_queue;
typedef struct warren_exchange warren_exchange;
typedef struct warren_publisher warren_publisher;
typedef struct warren_loan warren_loan;
typedef struct warren_consumer warren_consumer;
typedef struct warren_delivery warren_delivery;
typedef struct warren_subscription warren_subscription;
typedef struct warren_broker warren_broker;

/* After any code but WARREN_OK, warren_error_message() says more. */
typedef int warren_errc;
enum {
  WARREN_OK = 0,
  WARREN_INVALID_ARGUMENT = 1, /* A null pointer, or a name or option that can never be right. */
  WARREN_INVALID_STATE = 2,    /* A closed or settled handle, or one inherited through fork. */
  WARREN_NO_BROKER = 3,        /* No daemon answered in time, or its directory was discarded. */
  WARREN_TIMEOUT = 4,          /* No message, reply or confirm came in time. */
  WARREN_FULL = 5,             /* A queue, the broker's memory limit or the tmpfs has no room. */
  WARREN_TOO_LARGE = 6,        /* A message that its queue can never hold. */
  WARREN_NOT_FOUND = 7,        /* No such queue, exchange or header, or it was deleted. */
  WARREN_CONFLICT = 8,         /* A declaration differs from an earlier one. */
  WARREN_UNROUTABLE = 9,       /* A mandatory message reached no queue. */
  WARREN_REMOTE = 10,          /* The responder failed, or could not deliver its reply. */
  WARREN_HANDLER = 11,         /* A handler failed. */
  WARREN_DENIED = 12,          /* Permissions, or what is exclusive to another client. */
  WARREN_LIMIT = 13,           /* Too many clients, queues, consumers, bindings or handles. */
  WARREN_VERSION = 14, /* The daemon has another layout, or an option needs a newer library. */
  WARREN_CORRUPT = 15, /* Shared memory holds something that warren did not write. */
  WARREN_SYSTEM = 16,  /* A system call failed, or memory ran out. */
  WARREN_STORAGE = 17, /* The journal's disk is full or failing, or the journal is damaged. */
  WARREN_STOPPED = 100 /* A receive ended because the client is stopped. */
};

/* Nanoseconds. As an argument, 0 does not wait. */
typedef int64_t warren_duration;
#define WARREN_MILLISECONDS(count) ((warren_duration)((count) * INT64_C(1000000)))
#define WARREN_SECONDS(count) ((warren_duration)((count) * INT64_C(1000000000)))
#define WARREN_FOREVER INT64_MAX
/* The client's timeout, or for a retry the queue's back-off. */
#define WARREN_DEFAULT (INT64_MIN + 1)

/* Bytes that the library owns. They do not end with a NUL. */
typedef struct warren_view {
  const char* data;
  size_t size;
} warren_view;

enum { WARREN_WAIT_ADAPTIVE = 1, WARREN_WAIT_SPIN, WARREN_WAIT_SLEEP };
enum { WARREN_DISPATCH_FAIR = 1, WARREN_DISPATCH_ROUND_ROBIN };
enum { WARREN_ACK_MANUAL = 1, WARREN_ACK_ON_RECEIVE };
enum {
  WARREN_OVERFLOW_BLOCK = 1,
  WARREN_OVERFLOW_REJECT,
  WARREN_OVERFLOW_DROP_OLDEST,
  WARREN_OVERFLOW_SKIP,
  WARREN_OVERFLOW_DEAD_LETTER
};
enum { WARREN_DIRECT = 1, WARREN_FANOUT, WARREN_TOPIC, WARREN_HEADERS };

/* What a header's text stands for. */
enum {
  WARREN_HEADER_TEXT = 0,
  WARREN_HEADER_BYTES,
  WARREN_HEADER_NONE,
  WARREN_HEADER_BOOLEAN,
  WARREN_HEADER_INT8,
  WARREN_HEADER_INT16,
  WARREN_HEADER_INT32,
  WARREN_HEADER_INT64,
  WARREN_HEADER_UINT8,
  WARREN_HEADER_UINT16,
  WARREN_HEADER_UINT32,
  WARREN_HEADER_UINT64,
  WARREN_HEADER_FLOAT32,
  WARREN_HEADER_FLOAT64,
  WARREN_HEADER_DECIMAL,
  WARREN_HEADER_TIMESTAMP,
  WARREN_HEADER_ARRAY,
  WARREN_HEADER_TABLE
};

/* A header to send. Its value is text of its type, such as "42" or "true". */
typedef struct warren_header {
  const char* name;
  const char* value;
  int64_t type;
  size_t size; /* Of the value; 0 means up to its NUL. */
} warren_header;

/* An array of headers for one call: WARREN_HEADER_LIST({.name = "a", .value = "b"}, ...) */
#define WARREN_HEADER_LIST(...) ((const warren_header[]){__VA_ARGS__, {.name = NULL}})
/* The same for keys: WARREN_KEYS("warning", "error") */
#define WARREN_KEYS(...) ((const char* const[]){__VA_ARGS__, NULL})

/* A handler returns WARREN_OK to ack the message. Any other code retries it, or fails the call that
 * it serves, with warren_error_message() as the reason. */
typedef warren_errc (*warren_handler)(warren_delivery* delivery, void* context);
/* `reply` is null unless `outcome` is WARREN_OK, and lasts until this returns. */
typedef void (*warren_reply_callback)(warren_errc outcome, warren_delivery* reply, void* context);
/* For an outcome other than WARREN_OK, warren_error_message() is set. */
typedef void (*warren_callback)(warren_errc outcome, void* context);

/* Options mean what they do in C++. A null pointer to them is all the defaults.
 *
 * Each struct starts with its own size, so that later releases can add to its end. A member that is
 * 0 or null is unset: for a count or a time of zero, or an explicit "no", give WARREN_ZERO.
 *
 *   warren_queue_declare(mq, "jobs", WARREN_OPTIONS(queue, .durable = 1), &jobs);
 */
#define WARREN_ZERO INT64_MIN
#define WARREN_OPTIONS(kind, ...) \
  (&(const warren_##kind##_options){.size = sizeof(warren_##kind##_options), __VA_ARGS__})

typedef struct warren_connect_options {
  size_t size;
  const char* dir;
  const char* name;
  warren_duration timeout;
  int64_t wait;
  warren_callback on_error; /* Gets failures that have no caller, instead of stderr. */
  void* context;
} warren_connect_options;

typedef struct warren_queue_options {
  size_t size;
  int64_t durable;
  int64_t exclusive;
  int64_t auto_delete;
  int64_t overflow;
  int64_t max_bytes;
  int64_t max_messages;
  warren_duration ttl;
  int64_t max_attempts;
  warren_duration retry_delay;
  const char* dead_letter; /* A queue's name, or "" to drop them. */
  const char* dead_letter_exchange;
  const char* dead_letter_key; /* For the exchange; by default each message's own. */
  int64_t dead_letter_may_drop;
  int64_t preallocate;
  int64_t max_priority;
  int64_t single_active;
  warren_duration expires;
  int64_t max_ready_bytes;
  const char* label;
} warren_queue_options;

typedef struct warren_exchange_options {
  size_t size;
  int64_t durable;
  int64_t auto_delete;
  int64_t internal;
  const char* alternate;
} warren_exchange_options;

typedef struct warren_consume_options {
  size_t size;
  int64_t dispatch;
  int64_t prefetch;
  int64_t ack;
  int64_t concurrency;
  int64_t wait;
  int64_t exclusive;
  /* For a handler that was accepted: called once, on any thread, when it will not be again. */
  void (*release_context)(void* context);
} warren_consume_options;

typedef struct warren_publish_options {
  size_t size;
  const char* correlation_id;
  const char* reply_to;
  const char* content_type;
  const warren_header* headers; /* Ends with one whose name is null. */
  warren_duration ttl;
  int64_t mandatory;
  warren_duration timeout;
  int64_t skip_full;
  int64_t priority;
  const char* const* more_keys; /* Ends with a null pointer. */
  int64_t skip_refused;
} warren_publish_options;

typedef struct warren_remove_options {
  size_t size;
  int64_t if_unused;
  int64_t if_empty;
} warren_remove_options;

typedef struct warren_broker_options {
  size_t size;
  int64_t temporary; /* In a new directory, whatever `dir` says, which closing removes. */
  const char* dir;
  const char* data;
  const char* group;
  int64_t memory;
  int64_t reset;
  int64_t salvage;
} warren_broker_options;

/* The caller sets `size` in these two, and the library fills that much. */

typedef struct warren_stats {
  size_t size;
  uint64_t ready;
  uint64_t held;
  uint64_t consumers;
  uint64_t bytes;
  uint64_t published;
  uint64_t acked;
  uint64_t requeued;
  uint64_t dropped;
  uint64_t expired;
  uint64_t dead_lettered;
  uint64_t dead;
} warren_stats;

typedef struct warren_properties {
  size_t size;
  warren_view key;
  warren_view exchange;
  warren_view queue;
  warren_view correlation_id;
  warren_view reply_to;
  warren_view content_type;
  int64_t priority; /* -1 if it has none. */
  int64_t redelivered;
  int64_t attempt;
} warren_properties;

/* NOLINTEND(readability-identifier-naming) */

#endif
