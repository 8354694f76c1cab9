#include <stdio.h>
#include <stdlib.h>

#include "check.h"

const char* broker_dir;
warren_client* mq;
warren_queue* queue;
warren_consumer* consumer;

static warren_broker* broker;

void check_at(int holds, const char* text, const char* file, int line) {
  if (!holds) {
    fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, text,
            warren_error_message());
    warren_broker_close(broker);
    _Exit(1);
  }
}

void run_test(const char* name, void (*test)(void)) {
  fprintf(stderr, "%s\n", name);
  OK(warren_broker_start(WARREN_OPTIONS(broker, .temporary = 1), &broker));
  OK(warren_broker_dir(broker, &broker_dir));
  OK(warren_connect(WARREN_OPTIONS(connect, .dir = broker_dir, .timeout = PATIENCE), &mq));
  OK(warren_queue_declare(mq, "q", NULL, &queue));
  OK(warren_queue_consumer(queue, NULL, &consumer));
  test();
  OK(warren_client_close(mq));
  OK(warren_queue_close(queue));
  OK(warren_consumer_close(consumer));
  OK(warren_broker_close(broker));
}

int equals(warren_view view, const char* text) {
  return view.size == strlen(text) && memcmp(view.data, text, view.size) == 0;
}

int has_body(warren_delivery* delivery, const char* text) {
  warren_view body;
  OK(warren_delivery_body(delivery, &body));
  return equals(body, text);
}

warren_properties properties_of(warren_delivery* delivery) {
  warren_properties properties = {.size = sizeof properties};
  OK(warren_delivery_properties(delivery, &properties));
  return properties;
}

warren_stats stats_of(warren_queue* of) {
  warren_stats stats = {.size = sizeof stats};
  OK(warren_queue_stats(of, &stats));
  return stats;
}

void publish(warren_queue* to, const char* text) {
  OK(warren_queue_publish(to, text, strlen(text), NULL, NULL));
}

warren_delivery* expect(warren_queue* from, const char* text) {
  warren_consumer* own;
  warren_delivery* delivery;
  OK(warren_queue_consumer(from, NULL, &own));
  OK(warren_receive(own, PATIENCE, &delivery, NULL));
  OK(warren_consumer_close(own));
  CHECK(has_body(delivery, text));
  return delivery;
}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*run)(void);
  } groups[] = {{"handlers", test_handlers},
                {"messages", test_messages},
                {"misuse", test_misuse},
                {"options", test_options},
                {"threads", test_threads}};
  for (size_t i = 0; argc == 2 && i < sizeof groups / sizeof *groups; ++i) {
    if (strcmp(argv[1], groups[i].name) == 0) {
      groups[i].run();
      return 0;
    }
  }
  fprintf(stderr, "usage: warren-c-tests handlers|messages|misuse|options|threads\n");
  return 2;
}
