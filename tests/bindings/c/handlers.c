#include <poll.h>
#include <stdio.h>

#include "check.h"

typedef struct {
  int calls;
  int released;
  warren_errc outcome;
  char text[512];
  warren_delivery* given;
  warren_delivery* kept;
} Notes;

static void note_outcome(warren_errc outcome, void* context) {
  Notes* notes = context;
  ++notes->calls;
  notes->outcome = outcome;
  snprintf(notes->text, sizeof notes->text, "%s", warren_error_message());
}

static void note_release(void* context) { ++((Notes*)context)->released; }

/* Drives the client through its descriptor. */
static void poll_until(warren_client* client, const int* count, int wanted) {
  struct pollfd watch = {.events = POLLIN};
  OK(warren_client_fd(client, &watch.fd));
  while (*count < wanted) {
    CHECK(poll(&watch, 1, 60000) == 1);
    OK(warren_poll(client, 1, NULL));
  }
}

static warren_errc fail_once(warren_delivery* delivery, void* context) {
  Notes* notes = context;
  notes->given = delivery;
  return ++notes->calls == 1 ? warren_fail("not yet") : WARREN_OK;
}

static void a_failure_is_reported_and_retried(void) {
  Notes errors = {0};
  Notes notes = {0};
  warren_client* client;
  warren_queue* jobs;
  warren_subscription* subscription;
  OK(warren_connect(
      WARREN_OPTIONS(connect, .dir = broker_dir, .on_error = note_outcome, .context = &errors),
      &client));
  OK(warren_queue_declare(client, "q", WARREN_OPTIONS(queue, .retry_delay = 1), &jobs));
  OK(warren_consume(jobs, WARREN_OPTIONS(consume, .release_context = note_release), fail_once,
                    &notes, &subscription));
  publish(queue, "x");
  poll_until(client, &notes.calls, 2);
  CHECK(errors.calls == 1 && errors.outcome == WARREN_HANDLER && strstr(errors.text, "not yet"));
  CHECK(stats_of(queue).acked == 1 && notes.released == 0);
  FAILS(warren_ack(notes.given), WARREN_INVALID_STATE, "settled");
  OK(warren_cancel(subscription));
  CHECK(notes.released == 1 && stats_of(queue).consumers == 1);
  FAILS(warren_cancel(subscription), WARREN_INVALID_STATE, "warren_subscription");
  OK(warren_queue_close(jobs));
  OK(warren_client_close(client));
}

static warren_errc keep(warren_delivery* delivery, void* context) {
  OK(warren_stop(mq));
  return warren_delivery_detach(delivery, &((Notes*)context)->kept);
}

static void a_detached_message_is_not_acked(void) {
  Notes notes = {0};
  OK(warren_consume(queue, NULL, keep, &notes, NULL));
  publish(queue, "x");
  OK(warren_run(mq));
  CHECK(stats_of(queue).held == 1 && has_body(notes.kept, "x"));
  OK(warren_ack(notes.kept));
  CHECK(stats_of(queue).acked == 1);
}

static warren_errc answer(warren_delivery* request, void* context) {
  (void)context;
  if (has_body(request, "by hand")) {
    return warren_fail_call(request, "failed by hand");
  }
  return has_body(request, "ping") ? warren_reply(request, "pong", 4, NULL, NULL)
                                   : warren_fail("what?");
}

static void note_reply(warren_errc outcome, warren_delivery* reply, void* context) {
  CHECK(outcome == WARREN_OK ? has_body(reply, "pong") : reply == NULL);
  note_outcome(outcome, context);
}

static void calls_with_callbacks(void) {
  Notes notes = {0};
  warren_delivery* reply;
  FAILS(warren_call(queue, "ping", 4, 1, &reply), WARREN_TIMEOUT, "\"q\"");
  OK(warren_call_async(queue, "ping", 4, 1, note_reply, &notes));
  poll_until(mq, &notes.calls, 1);
  CHECK(notes.outcome == WARREN_TIMEOUT && strstr(notes.text, "\"q\""));

  OK(warren_serve(queue, NULL, answer, NULL, NULL));
  OK(warren_call_async(queue, "ping", 4, WARREN_DEFAULT, note_reply, &notes));
  poll_until(mq, &notes.calls, 2);
  CHECK(notes.outcome == WARREN_OK);
  OK(warren_call_async(queue, "?", 1, WARREN_DEFAULT, note_reply, &notes));
  poll_until(mq, &notes.calls, 3);
  CHECK(notes.outcome == WARREN_REMOTE && strstr(notes.text, "what?"));
  OK(warren_call_async(queue, "by hand", 7, WARREN_DEFAULT, note_reply, &notes));
  poll_until(mq, &notes.calls, 4);
  CHECK(notes.outcome == WARREN_REMOTE && strstr(notes.text, "failed by hand"));
}

static void confirms(void) {
  Notes notes = {.outcome = WARREN_SYSTEM};
  warren_queue* durable;
  OK(warren_queue_declare(mq, "d", WARREN_OPTIONS(queue, .durable = 1), &durable));
  publish(durable, "x");
  OK(warren_confirm(mq, WARREN_DEFAULT));
  OK(warren_confirm_async(mq, WARREN_DEFAULT, note_outcome, &notes));
  poll_until(mq, &notes.calls, 1);
  CHECK(notes.outcome == WARREN_OK);
  OK(warren_queue_close(durable));
}

static warren_errc close_client(warren_delivery* delivery, void* client) {
  OK(warren_stop(client));
  OK(warren_client_close(client));
  return warren_ack(delivery);
}

static void a_handler_may_close_its_client(void) {
  warren_client* client;
  warren_queue* jobs;
  OK(warren_connect(WARREN_OPTIONS(connect, .dir = broker_dir), &client));
  OK(warren_queue_attach(client, "q", &jobs));
  OK(warren_consume(jobs, NULL, close_client, client, NULL));
  OK(warren_queue_close(jobs));
  publish(queue, "x");
  OK(warren_run(client));
  CHECK(stats_of(queue).acked == 1);
}

void test_handlers(void) {
  RUN(a_failure_is_reported_and_retried);
  RUN(a_detached_message_is_not_acked);
  RUN(calls_with_callbacks);
  RUN(confirms);
  RUN(a_handler_may_close_its_client);
}
