#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static warren_errc never_handle(warren_delivery* delivery, void* context) {
  CHECK(delivery == context);
  return WARREN_OK;
}
static void never_call(warren_errc outcome, void* context) { CHECK(outcome < 0 && context); }
static void never_reply(warren_errc outcome, warren_delivery* reply, void* context) {
  CHECK(outcome < 0 && reply == context);
}
static void never_visit(warren_view name, warren_view value, int type, void* context) {
  CHECK(name.data == value.data && type < 0 && context);
}

/* Gives `h` to every function as its handle. */
static void refuse_everywhere(void* h) {
  warren_queue* q;
  warren_exchange* e;
  warren_publisher* p;
  warren_consumer* c;
  warren_delivery* d;
  warren_loan* loan;
  void* data;
  const char* text;
  warren_view view;
  int fd;
  warren_queue* const queues[] = {h};
  const warren_errc codes[] = {warren_confirm(h, 0),
                               warren_confirm_async(h, 0, never_call, NULL),
                               warren_run(h),
                               warren_poll(h, 1, NULL),
                               warren_client_fd(h, &fd),
                               warren_stop(h),
                               warren_queue_declare(h, "q", NULL, &q),
                               warren_queue_private(h, NULL, &q),
                               warren_queue_attach(h, "q", &q),
                               warren_queue_name(h, &text),
                               warren_queue_stats(h, &(warren_stats){.size = 8}),
                               warren_queue_purge(h, NULL),
                               warren_queue_remove(h, NULL, NULL),
                               warren_queue_publish(h, "", 0, NULL, NULL),
                               warren_exchange_declare(h, "e", WARREN_TOPIC, NULL, &e),
                               warren_exchange_attach(h, "", &e),
                               warren_exchange_remove(h),
                               warren_exchange_publish(h, "", "", 0, NULL, NULL),
                               warren_subscribe(h, NULL, NULL, &q),
                               warren_queue_bind(queue, h, "", NULL),
                               warren_queue_unbind(h, h, "", NULL),
                               warren_exchange_bind(h, h, "", NULL),
                               warren_exchange_unbind(h, h, "", NULL),
                               warren_queue_publisher(h, &p),
                               warren_exchange_publisher(h, "", &p),
                               warren_publisher_prepare(h),
                               warren_publish(h, "", 0),
                               warren_publish_with(h, NULL, "", 0, NULL, NULL),
                               warren_publish_batch(h, NULL, NULL, 0, NULL, NULL),
                               warren_loan_take(h, 1, &loan, &data),
                               warren_loan_try_take(h, 1, &loan, &data),
                               warren_loan_publish(h, 0, NULL, NULL),
                               warren_consume(h, NULL, never_handle, NULL, NULL),
                               warren_serve(h, NULL, never_handle, NULL, NULL),
                               warren_cancel(h),
                               warren_queue_consumer(h, NULL, &c),
                               warren_client_consumer(mq, queues, 1, NULL, &c),
                               warren_consumer_fd(h, &fd),
                               warren_receive(h, 0, &d, NULL),
                               warren_queue_get(h, &d, NULL),
                               warren_call(h, "", 0, 0, &d),
                               warren_call_async(h, "", 0, 0, never_reply, NULL),
                               warren_delivery_body(h, &view),
                               warren_delivery_properties(h, &(warren_properties){.size = 8}),
                               warren_delivery_header(h, "n", &view, NULL),
                               warren_delivery_headers(h, never_visit, NULL),
                               warren_reply(h, "", 0, NULL, NULL),
                               warren_fail_call(h, ""),
                               warren_ack(h),
                               warren_retry(h, 0),
                               warren_release(h),
                               warren_reject(h, NULL),
                               warren_delivery_detach(h, &d),
                               warren_broker_dir(h, &text)};
  for (size_t i = 0; i < sizeof codes / sizeof *codes; ++i) {
    CHECK(codes[i] == WARREN_INVALID_ARGUMENT || codes[i] == WARREN_INVALID_STATE);
  }
  const warren_errc closes[] = {warren_client_close(h),   warren_queue_close(h),
                                warren_exchange_close(h), warren_publisher_close(h),
                                warren_loan_close(h),     warren_consumer_close(h),
                                warren_delivery_close(h), warren_broker_close(h)};
  for (size_t i = 0; i < sizeof closes / sizeof *closes; ++i) {
    CHECK((closes[i] == WARREN_OK) == (h == NULL));
  }
}

static void bad_handles(void) {
  refuse_everywhere(NULL);
  refuse_everywhere((void*)&queue);
  uint64_t random = 88172645463325252U;
  for (int round = 0; round < 100; ++round) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    const uint64_t bits =
        round % 2 == 0 ? random : random << 24; /* The second names a real slot. */
    void* handle;
    memcpy((void*)&handle, &bits, sizeof handle);
    refuse_everywhere(handle);
  }

  warren_queue *closed, *reopened;
  OK(warren_queue_attach(mq, "q", &closed));
  OK(warren_queue_close(closed));
  OK(warren_queue_attach(mq, "q", &reopened));
  refuse_everywhere(closed);
  FAILS(warren_queue_purge(closed, NULL), WARREN_INVALID_STATE, "warren_queue is closed");
  FAILS(warren_queue_purge((warren_queue*)mq, NULL), WARREN_INVALID_ARGUMENT, "is not one");
  publish(reopened, "x");
  OK(warren_queue_close(reopened));

  warren_delivery* acked = expect(queue, "x");
  OK(warren_ack(acked));
  publish(queue, "y");
  warren_delivery* next = expect(queue, "y");
  refuse_everywhere(acked);
  OK(warren_release(next));
}

#define REFUSED(call) FAILS(call, WARREN_INVALID_ARGUMENT, "null pointer")

static void null_pointers(void) {
  warren_queue* q;
  warren_exchange* topic;
  warren_publisher* p;
  warren_consumer* c;
  warren_loan* loan;
  warren_view view;
  void* data;
  REFUSED(warren_connect(NULL, NULL));
  REFUSED(warren_broker_start(NULL, NULL));
  REFUSED(warren_queue_declare(mq, NULL, NULL, &q));
  REFUSED(warren_queue_declare(mq, "q", NULL, NULL));
  REFUSED(warren_queue_attach(mq, NULL, &q));
  REFUSED(warren_exchange_attach(mq, NULL, &topic));
  REFUSED(warren_exchange_declare(mq, NULL, WARREN_TOPIC, NULL, &topic));
  FAILS(warren_exchange_declare(mq, "t", 0, NULL, &topic), WARREN_INVALID_ARGUMENT, "type is 0");
  REFUSED(warren_queue_name(queue, NULL));
  REFUSED(warren_queue_stats(queue, NULL));
  REFUSED(warren_queue_publish(queue, NULL, 1, NULL, NULL));
  REFUSED(warren_queue_publish(
      queue, "", 0, WARREN_OPTIONS(publish, .headers = WARREN_HEADER_LIST({.name = "n"})), NULL));
  REFUSED(warren_client_fd(mq, NULL));
  REFUSED(warren_consumer_fd(consumer, NULL));
  REFUSED(warren_client_consumer(mq, NULL, 1, NULL, &c));
  REFUSED(warren_consume(queue, NULL, NULL, NULL, NULL));
  REFUSED(warren_confirm_async(mq, 0, NULL, NULL));
  REFUSED(warren_call_async(queue, "", 0, 0, NULL, NULL));
  REFUSED(warren_call(queue, "", 0, 0, NULL));

  OK(warren_exchange_declare(mq, "t", WARREN_TOPIC, NULL, &topic));
  REFUSED(warren_exchange_publish(topic, NULL, "", 0, NULL, NULL));
  REFUSED(warren_subscribe(topic, NULL, NULL, &q));
  REFUSED(warren_queue_bind(queue, topic, NULL, NULL));
  OK(warren_exchange_close(topic));

  OK(warren_queue_publisher(queue, &p));
  REFUSED(warren_publish(p, NULL, 1));
  REFUSED(warren_publish_batch(p, NULL, NULL, 1, NULL, NULL));
  REFUSED(warren_publish_batch(p, NULL, &(warren_view){NULL, 1}, 1, NULL, NULL));
  REFUSED(warren_loan_take(p, 1, NULL, &data));
  REFUSED(warren_loan_take(p, 1, &loan, NULL));
  FAILS(warren_loan_take(p, SIZE_MAX, &loan, &data), WARREN_TOO_LARGE, "\"q\"");
  OK(warren_publisher_close(p));

  publish(queue, "x");
  REFUSED(warren_receive(consumer, 0, NULL, NULL));
  warren_delivery* d = expect(queue, "x");
  REFUSED(warren_delivery_body(d, NULL));
  REFUSED(warren_delivery_properties(d, NULL));
  REFUSED(warren_delivery_header(d, NULL, &view, NULL));
  REFUSED(warren_delivery_header(d, "n", NULL, NULL));
  REFUSED(warren_delivery_headers(d, NULL, NULL));
  REFUSED(warren_delivery_detach(d, NULL));
  REFUSED(warren_fail_call(d, NULL));
  CHECK(properties_of(d).attempt == 1 && stats_of(queue).published == 1);
  OK(warren_ack(d));
}

static void a_forked_child_cannot_use_its_parents_handles(void) {
  publish(queue, "x");
  warren_delivery* d = expect(queue, "x");
  const pid_t child = fork();
  if (child == 0) {
    _exit(warren_ack(d) == WARREN_INVALID_STATE && strstr(warren_error_message(), "fork") &&
                  warren_delivery_close(d) == WARREN_OK
              ? 0
              : 1);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(stats_of(queue).held == 1);
  OK(warren_ack(d));
}

static void codes_have_names(void) {
  CHECK(strcmp(warren_errc_name(WARREN_NOT_FOUND), "not_found") == 0);
  CHECK(strcmp(warren_errc_name(WARREN_STOPPED), "stopped") == 0);
  CHECK(strcmp(warren_errc_name(-1), "unknown") == 0);
  CHECK(strcmp(warren_errc_name(256), "unknown") == 0);
}

void test_misuse(void) {
  RUN(bad_handles);
  RUN(null_pointers);
  RUN(a_forked_child_cannot_use_its_parents_handles);
  RUN(codes_have_names);
}
