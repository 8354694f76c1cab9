#include <poll.h>

#include "check.h"

static void each_way_of_settling(void) {
  warren_delivery* d;
  warren_queue* dead;
  publish(queue, "x");
  OK(warren_release(expect(queue, "x")));
  d = expect(queue, "x");
  CHECK(properties_of(d).redelivered && properties_of(d).attempt == 1);
  OK(warren_delivery_close(d));
  OK(warren_retry(expect(queue, "x"), 0));
  d = expect(queue, "x");
  CHECK(properties_of(d).attempt == 3);
  OK(warren_reject(d, "bad"));

  warren_view reason;
  OK(warren_queue_declare(mq, "q.dead", NULL, &dead));
  d = expect(dead, "x");
  OK(warren_delivery_header(d, "x-dead-reason", &reason, NULL));
  CHECK(equals(reason, "bad"));
  OK(warren_ack(d));
  CHECK(stats_of(dead).acked == 1 && stats_of(queue).dead_lettered == 1);
  FAILS(warren_receive(consumer, WARREN_MILLISECONDS(1), &d, NULL), WARREN_TIMEOUT, "no message");
  CHECK(d == NULL);
  OK(warren_queue_close(dead));
}

static void count_header(warren_view name, warren_view value, int type, void* count) {
  *(int*)count += (int)(name.size + value.size) + (type == WARREN_HEADER_INT32 ? 100 : 0);
}

static void properties_and_headers(void) {
  OK(warren_queue_publish(
      queue, NULL, 0,
      WARREN_OPTIONS(publish, .correlation_id = "7", .reply_to = "r", .content_type = "a/b",
                     .priority = WARREN_ZERO,
                     .headers = WARREN_HEADER_LIST(
                         {.name = "n", .value = "42", .type = WARREN_HEADER_INT32},
                         {.name = "b", .value = "a\0b", .type = WARREN_HEADER_BYTES, .size = 3})),
      NULL));
  warren_delivery* d = expect(queue, "");
  const warren_properties p = properties_of(d);
  CHECK(equals(p.key, "q") && equals(p.queue, "q") && equals(p.exchange, ""));
  CHECK(equals(p.correlation_id, "7") && equals(p.reply_to, "r") && equals(p.content_type, "a/b"));
  CHECK(p.priority == 0);
  warren_view value;
  int type;
  int count = 0;
  OK(warren_delivery_header(d, "b", &value, &type));
  CHECK(type == WARREN_HEADER_BYTES && value.size == 3 && value.data[2] == 'b');
  FAILS(warren_delivery_header(d, "c", &value, &type), WARREN_NOT_FOUND, "header");
  OK(warren_delivery_headers(d, count_header, &count));
  CHECK(count == 107);
  OK(warren_ack(d));
}

static size_t reach(warren_exchange* to, const char* key, const warren_publish_options* options) {
  size_t reached;
  OK(warren_exchange_publish(to, key, "x", 1, options, &reached));
  return reached;
}

static void routing(void) {
  warren_exchange *topic, *headers, *attached;
  warren_queue* own;
  OK(warren_exchange_declare(mq, "t", WARREN_TOPIC, NULL, &topic));
  OK(warren_exchange_declare(mq, "h", WARREN_HEADERS, NULL, &headers));
  OK(warren_exchange_attach(mq, "t", &attached));
  OK(warren_subscribe(attached, WARREN_KEYS("a.*", "b"), NULL, &own));
  CHECK(reach(topic, "a.1", NULL) == 1 && reach(topic, "c", NULL) == 0);
  CHECK(reach(topic, "c", WARREN_OPTIONS(publish, .more_keys = WARREN_KEYS("b"))) == 1);

  const warren_header* pdf = WARREN_HEADER_LIST({.name = "format", .value = "pdf"});
  OK(warren_queue_bind(queue, headers, NULL, pdf));
  OK(warren_exchange_bind(headers, topic, "#", NULL));
  CHECK(reach(topic, "b", WARREN_OPTIONS(publish, .headers = pdf)) == 2);
  CHECK(reach(headers, NULL, NULL) == 0);
  OK(warren_exchange_unbind(headers, topic, "#", NULL));
  CHECK(reach(topic, "b", WARREN_OPTIONS(publish, .headers = pdf)) == 1);
  OK(warren_queue_unbind(queue, headers, NULL, pdf));
  FAILS(warren_exchange_publish(headers, NULL, "x", 1,
                                WARREN_OPTIONS(publish, .headers = pdf, .mandatory = 1), NULL),
        WARREN_UNROUTABLE, "\"h\"");

  OK(warren_queue_close(own));
  OK(warren_exchange_remove(topic));
  OK(warren_exchange_close(attached));
  FAILS(warren_exchange_attach(mq, "t", &attached), WARREN_NOT_FOUND, "\"t\"");
  OK(warren_exchange_close(topic));
  OK(warren_exchange_close(headers));
}

static void publishers_and_batches(void) {
  warren_exchange* by_name;
  warren_publisher* publisher;
  warren_queue* small;
  size_t count;
  OK(warren_queue_declare(mq, "small", WARREN_OPTIONS(queue, .max_messages = 2), &small));
  OK(warren_exchange_attach(mq, "", &by_name));
  OK(warren_exchange_publisher(by_name, "q", &publisher));
  OK(warren_publisher_prepare(publisher));
  OK(warren_publish(publisher, "own", 3));
  OK(warren_ack(expect(queue, "own")));

  const warren_view bodies[] = {{"1", 1}, {"2", 1}, {"3", 1}};
  const warren_publish_options* at_once = WARREN_OPTIONS(publish, .timeout = WARREN_ZERO);
  FAILS(warren_publish_batch(publisher, "small", bodies, 3, at_once, &count), WARREN_FULL, "small");
  CHECK(count == 2);
  FAILS(warren_publish_with(publisher, "small", "4", 1, at_once, &count), WARREN_FULL, "small");
  CHECK(count == 0);
  OK(warren_publish_batch(publisher, NULL, bodies, 3, NULL, &count));
  CHECK(count == 3);
  OK(warren_queue_purge(queue, &count));
  CHECK(count == 3);
  FAILS(warren_queue_remove(small, WARREN_OPTIONS(remove, .if_empty = 1), NULL), WARREN_CONFLICT,
        "small");
  OK(warren_queue_remove(small, NULL, &count));
  CHECK(count == 2);
  OK(warren_queue_close(small));
  OK(warren_publisher_close(publisher));
  OK(warren_exchange_close(by_name));
}

static void loans(void) {
  warren_queue* small;
  warren_publisher* publisher;
  warren_loan *loan, *other;
  void *data, *other_data;
  OK(warren_queue_declare(mq, "small", WARREN_OPTIONS(queue, .max_bytes = 1 << 20), &small));
  OK(warren_queue_publisher(small, &publisher));
  OK(warren_loan_take(publisher, 1 << 20, &loan, &data));
  CHECK((uintptr_t)data % 64 == 0);
  FAILS(warren_loan_try_take(publisher, 1 << 20, &other, &other_data), WARREN_FULL, "room");
  CHECK(other == NULL && other_data == NULL);
  OK(warren_loan_close(loan));

  OK(warren_loan_try_take(publisher, 1 << 20, &loan, &data));
  OK(warren_publisher_close(publisher));
  memset(data, 'x', 1 << 20);
  FAILS(warren_loan_publish(loan, 2 << 20, NULL, NULL), WARREN_INVALID_ARGUMENT, "larger loan");
  OK(warren_loan_publish(loan, 1 << 19, NULL, NULL));
  FAILS(warren_loan_close(loan), WARREN_INVALID_STATE, "warren_loan");

  warren_delivery* d;
  warren_view body;
  OK(warren_queue_get(small, &d, &body));
  CHECK(body.data == data && body.size == 1 << 19 && body.data[body.size - 1] == 'x');
  OK(warren_ack(d));
  CHECK(warren_queue_get(small, &d, &body) == WARREN_TIMEOUT && body.size == 0);
  OK(warren_queue_close(small));
}

static void one_descriptor_for_two_queues(void) {
  warren_queue* queues[2] = {queue};
  warren_consumer* both;
  warren_delivery* d;
  const char* name;
  struct pollfd watch = {.events = POLLIN};
  OK(warren_queue_private(mq, NULL, &queues[1]));
  OK(warren_queue_name(queues[1], &name));
  OK(warren_client_consumer(mq, queues, 2, NULL, &both));
  OK(warren_consumer_fd(both, &watch.fd));
  CHECK(poll(&watch, 1, 0) == 0);
  publish(queues[1], "x");
  CHECK(poll(&watch, 1, 60000) == 1);
  OK(warren_receive(both, 0, &d, NULL));
  CHECK(equals(properties_of(d).queue, name));
  OK(warren_ack(d));

  OK(warren_stop(mq));
  CHECK(warren_stopped(mq));
  FAILS(warren_receive(both, WARREN_FOREVER, &d, NULL), WARREN_STOPPED, "stopped");
  OK(warren_consumer_close(both));
  OK(warren_queue_close(queues[1]));
}

void test_messages(void) {
  RUN(each_way_of_settling);
  RUN(properties_and_headers);
  RUN(routing);
  RUN(publishers_and_batches);
  RUN(loans);
  RUN(one_descriptor_for_two_queues);
}
