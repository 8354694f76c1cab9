#include "check.h"

static warren_errc declare(const warren_queue_options* options) {
  warren_queue* declared;
  const warren_errc code = warren_queue_declare(mq, "o", options, &declared);
  CHECK((declared != NULL) == (code == WARREN_OK));
  OK(warren_queue_close(declared));
  return code;
}

/* A second value conflicts only if the first has reached the option of that name. */
#define REACHES(option, first, second)                   \
  OK(declare(WARREN_OPTIONS(queue, .option = (first)))); \
  FAILS(declare(WARREN_OPTIONS(queue, .option = (second))), WARREN_CONFLICT, #option)

static void each_queue_option_arrives(void) {
  REACHES(durable, WARREN_ZERO, 1);
  REACHES(auto_delete, WARREN_ZERO, 1);
  REACHES(overflow, WARREN_OVERFLOW_SKIP, WARREN_OVERFLOW_REJECT);
  REACHES(max_bytes, 1 << 20, 1 << 21);
  REACHES(max_messages, 5, WARREN_ZERO);
  REACHES(ttl, WARREN_FOREVER, WARREN_SECONDS(1));
  REACHES(max_attempts, WARREN_ZERO, 1);
  REACHES(retry_delay, WARREN_MILLISECONDS(1), 1);
  REACHES(dead_letter, "", "d");
  REACHES(preallocate, WARREN_ZERO, 1);
  REACHES(max_priority, 3, 4);
  REACHES(single_active, 1, WARREN_ZERO);
  REACHES(expires, WARREN_SECONDS(600), WARREN_SECONDS(601));
  REACHES(max_ready_bytes, 100, 101);
  REACHES(label, "a", "b");
  OK(declare(NULL));
}

static void dead_letters_go_to_an_exchange(void) {
  warren_exchange* exchange;
  warren_queue* source;
  OK(warren_exchange_declare(mq, "x", WARREN_DIRECT, WARREN_OPTIONS(exchange, .internal = 1),
                             &exchange));
  FAILS(warren_exchange_publish(exchange, "k", "", 0, NULL, NULL), WARREN_DENIED, "\"x\"");
  OK(warren_queue_bind(queue, exchange, "k", NULL));
  OK(warren_queue_declare(mq, "s",
                          WARREN_OPTIONS(queue, .dead_letter_exchange = "x", .dead_letter_key = "k",
                                         .dead_letter_may_drop = 1),
                          &source));
  publish(source, "dead");
  OK(warren_reject(expect(source, "dead"), NULL));
  OK(warren_ack(expect(queue, "dead")));
  OK(warren_queue_close(source));
  OK(warren_exchange_close(exchange));
}

static void consume_options_arrive(void) {
  warren_consumer* other;
  warren_delivery *first, *second;
  FAILS(warren_queue_consumer(queue, WARREN_OPTIONS(consume, .exclusive = 1), &other),
        WARREN_DENIED, "\"q\"");
  publish(queue, "1");
  publish(queue, "2");
  OK(warren_queue_consumer(queue, WARREN_OPTIONS(consume, .prefetch = 1), &other));
  OK(warren_receive(other, 0, &first, NULL));
  CHECK(warren_receive(other, 0, &second, NULL) == WARREN_TIMEOUT);
  OK(warren_consumer_close(other));
  OK(warren_ack(first));

  OK(warren_queue_consumer(queue, WARREN_OPTIONS(consume, .ack = WARREN_ACK_ON_RECEIVE), &other));
  OK(warren_receive(other, 0, &second, NULL));
  FAILS(warren_release(second), WARREN_INVALID_STATE, "on receipt");
  OK(warren_delivery_close(second));
  CHECK(stats_of(queue).acked == 2);
  OK(warren_consumer_close(other));
}

static void bad_values_are_named(void) {
  FAILS(declare(WARREN_OPTIONS(queue, .overflow = 6)), WARREN_INVALID_ARGUMENT, "overflow is 6");
  FAILS(declare(WARREN_OPTIONS(queue, .max_bytes = -1)), WARREN_INVALID_ARGUMENT, "max_bytes");
  FAILS(declare(WARREN_OPTIONS(queue, .ttl = -1)), WARREN_INVALID_ARGUMENT, "ttl");
  FAILS(declare(WARREN_OPTIONS(queue, .dead_letter_key = "k")), WARREN_INVALID_ARGUMENT, "key");
  FAILS(declare(WARREN_OPTIONS(queue, .dead_letter_may_drop = 1)), WARREN_INVALID_ARGUMENT,
        "needs");
  FAILS(warren_queue_publish(queue, "", 0, WARREN_OPTIONS(publish, .priority = 256), NULL),
        WARREN_INVALID_ARGUMENT, "priority");
  const warren_header* wrong =
      WARREN_HEADER_LIST({.name = "n", .value = "x", .type = WARREN_HEADER_INT8});
  FAILS(warren_queue_publish(queue, "", 0, WARREN_OPTIONS(publish, .headers = wrong), NULL),
        WARREN_INVALID_ARGUMENT, "int8");
  CHECK(stats_of(queue).published == 0);
}

static void structs_of_other_releases(void) {
  FAILS(declare(&(warren_queue_options){.durable = 1}), WARREN_INVALID_ARGUMENT, "size is 0");

  const struct {
    size_t size;
    int64_t durable;
  } older = {sizeof older, 1};
  OK(declare((const warren_queue_options*)&older));
  FAILS(declare(WARREN_OPTIONS(queue, .durable = WARREN_ZERO)), WARREN_CONFLICT, "durable");

  struct {
    warren_queue_options known;
    int64_t unknown;
  } newer = {{.size = sizeof newer}, 0};
  OK(declare(&newer.known));
  newer.unknown = 1;
  FAILS(declare(&newer.known), WARREN_VERSION, "newer library");

  publish(queue, "x");
  warren_stats short_stats = {.size = offsetof(warren_stats, held), .held = 7};
  OK(warren_queue_stats(queue, &short_stats));
  CHECK(short_stats.ready == 1 && short_stats.held == 7);
}

void test_options(void) {
  RUN(each_queue_option_arrives);
  RUN(dead_letters_go_to_an_exchange);
  RUN(consume_options_arrive);
  RUN(bad_values_are_named);
  RUN(structs_of_other_releases);
}
