#include <pthread.h>
#include <stdatomic.h>

#include "check.h"

#define WORKERS 4
#define EACH 3000

static void in_threads(void* (*work)(void*), void* argument) {
  pthread_t threads[WORKERS];
  for (int i = 0; i < WORKERS; ++i) {
    CHECK(pthread_create(&threads[i], NULL, work, argument) == 0);
  }
  for (int i = 0; i < WORKERS; ++i) {
    CHECK(pthread_join(threads[i], NULL) == 0);
  }
}

/* It holds all its deliveries at once, so the threads grow and share the slots. */
static void* send_and_hold(void* unused) {
  warren_delivery* held[EACH];
  warren_consumer* own;
  OK(warren_queue_consumer(queue, NULL, &own));
  CHECK(warren_error_message()[0] == '\0');
  for (int i = 0; i < EACH; ++i) {
    publish(queue, "x");
    OK(warren_receive(own, PATIENCE, &held[i], NULL));
  }
  for (int i = 0; i < EACH; ++i) {
    OK(warren_ack(held[i]));
    FAILS(warren_ack(held[i]), WARREN_INVALID_STATE, "settled");
  }
  OK(warren_consumer_close(own));
  return unused;
}

static void threads_share_a_queue_and_have_their_own_errors(void) {
  warren_fail("the main thread's");
  in_threads(send_and_hold, NULL);
  CHECK(stats_of(queue).acked == WORKERS * EACH);
  CHECK(strcmp(warren_error_message(), "the main thread's") == 0);
}

static warren_errc echo(warren_delivery* request, void* context) {
  warren_view body;
  OK(warren_delivery_body(request, &body));
  atomic_fetch_add((atomic_int*)context, 1);
  return warren_reply(request, body.data, body.size, NULL, NULL);
}

static void* run_client(void* unused) {
  OK(warren_run(mq));
  return unused;
}

static void* make_calls(void* unused) {
  for (int i = 0; i < 100; ++i) {
    warren_delivery* reply;
    OK(warren_call(queue, "ping", 4, WARREN_DEFAULT, &reply));
    CHECK(has_body(reply, "ping"));
    FAILS(warren_release(reply), WARREN_INVALID_STATE, "only a body");
    OK(i % 2 == 0 ? warren_ack(reply) : warren_delivery_close(reply));
  }
  return unused;
}

static void callers_and_concurrent_responders(void) {
  atomic_int served = 0;
  pthread_t loop;
  OK(warren_serve(queue, WARREN_OPTIONS(consume, .concurrency = 3), echo, &served, NULL));
  CHECK(pthread_create(&loop, NULL, run_client, NULL) == 0);
  in_threads(make_calls, NULL);
  OK(warren_stop(mq));
  CHECK(pthread_join(loop, NULL) == 0 && served == WORKERS * 100);
}

static void* ack_it(void* delivery) {
  OK(warren_ack(delivery));
  return NULL;
}

static void a_delivery_is_settled_elsewhere_while_its_consumer_goes_on(void) {
  for (int i = 0; i < 200; ++i) {
    warren_delivery *first, *second;
    pthread_t other;
    publish(queue, "1");
    publish(queue, "2");
    OK(warren_receive(consumer, PATIENCE, &first, NULL));
    CHECK(pthread_create(&other, NULL, ack_it, first) == 0);
    OK(warren_receive(consumer, PATIENCE, &second, NULL));
    CHECK(pthread_join(other, NULL) == 0 && has_body(second, "2"));
    FAILS(warren_ack(first), WARREN_INVALID_STATE, "settled");
    OK(warren_ack(second));
  }
}

void test_threads(void) {
  RUN(threads_share_a_queue_and_have_their_own_errors);
  RUN(a_delivery_is_settled_elsewhere_while_its_consumer_goes_on);
  RUN(callers_and_concurrent_responders);
}
