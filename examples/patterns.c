// The six patterns. The roles are those of the C++ examples, and work with them.
//
//   example-c receive         example-c send hello
//   example-c work            example-c add slow... quick
//   example-c subscribe       example-c publish deployed
//   example-c watch error     example-c log error "disk full"
//   example-c follow '*.org'  example-c report example.org up
//   example-c serve           example-c call Ada

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <warren/warren.h>

static warren_client* mq;

static void check(warren_errc code) {
  if (code != WARREN_OK) {
    fprintf(stderr, "%s\n", warren_error_message());
    exit(1);
  }
}

static warren_queue* queue(const char* name) {
  warren_queue* declared;
  check(warren_queue_declare(mq, name, NULL, &declared));
  return declared;
}

static warren_exchange* exchange(const char* name, int type) {
  warren_exchange* declared;
  check(warren_exchange_declare(mq, name, type, NULL, &declared));
  return declared;
}

static warren_queue* subscription(warren_exchange* source, char** keys) {
  warren_queue* bound;
  check(warren_subscribe(source, (const char* const*)keys, NULL, &bound));
  return bound;
}

static warren_view body_of(warren_delivery* delivery) {
  warren_view body;
  check(warren_delivery_body(delivery, &body));
  return body;
}

static warren_properties properties_of(warren_delivery* delivery) {
  warren_properties properties = {.size = sizeof properties};
  check(warren_delivery_properties(delivery, &properties));
  return properties;
}

typedef struct {
  const char* before;
  const char* after;
} Sides;

// `context` is the text on either side of the key, or null to leave the key out.
static warren_errc print(warren_delivery* delivery, void* context) {
  const Sides* sides = context;
  if (sides != NULL) {
    const warren_view key = properties_of(delivery).key;
    printf("%s%.*s%s", sides->before, (int)key.size, key.data, sides->after);
  }
  const warren_view body = body_of(delivery);
  printf("%.*s\n", (int)body.size, body.data);
  return WARREN_OK;
}

static warren_errc work(warren_delivery* job, void* context) {
  printf(properties_of(job).redelivered ? "taking over " : "starting ");
  print(job, context);
  const warren_view body = body_of(job);
  struct timespec effort = {0};
  for (size_t i = 0; i < body.size; ++i) {
    effort.tv_sec += body.data[i] == '.';
  }
  return thrd_sleep(&effort, NULL) == 0 ? WARREN_OK : warren_fail("interrupted");
}

static warren_errc greet(warren_delivery* request, void* context) {
  (void)context;
  const warren_view name = body_of(request);
  char reply[256];
  if (name.size == 0 || name.size > 200) {
    return warren_fail("a name is needed, of up to 200 bytes");
  }
  const int size = snprintf(reply, sizeof reply, "hello %.*s", (int)name.size, name.data);
  return warren_reply(request, reply, size, NULL, NULL);
}

// Returns 0 for a role that is not a receiver's.
static int receive(const char* role, char** words) {
  Sides level = {"[", "] "};
  Sides site = {"", " is "};
  if (strcmp(role, "receive") == 0) {
    check(warren_consume(queue("hello"), NULL, print, NULL, NULL));
  } else if (strcmp(role, "work") == 0) {
    check(warren_consume(queue("jobs"), NULL, work, NULL, NULL));
  } else if (strcmp(role, "subscribe") == 0) {
    check(warren_consume(subscription(exchange("news", WARREN_FANOUT), NULL), NULL, print, NULL,
                         NULL));
  } else if (strcmp(role, "watch") == 0) {
    check(warren_consume(subscription(exchange("logs", WARREN_DIRECT), words), NULL, print, &level,
                         NULL));
  } else if (strcmp(role, "follow") == 0) {
    check(warren_consume(subscription(exchange("sites", WARREN_TOPIC), words), NULL, print, &site,
                         NULL));
  } else if (strcmp(role, "serve") == 0) {
    check(warren_serve(queue("greet"), NULL, greet, NULL, NULL));
  } else {
    return 0;
  }
  check(warren_run(mq));
  return 1;
}

static int transmit(const char* role, char** words, int count) {
  const char* text = count > 0 ? words[count - 1] : "";
  size_t reached;
  if (strcmp(role, "send") == 0 && count == 1) {
    check(warren_queue_publish(queue("hello"), text, strlen(text), NULL, NULL));
  } else if (strcmp(role, "add") == 0) {
    warren_queue* jobs = queue("jobs");
    for (; *words != NULL; ++words) {
      check(warren_queue_publish(jobs, *words, strlen(*words), NULL, NULL));
    }
  } else if (strcmp(role, "publish") == 0 && count == 1) {
    check(warren_exchange_publish(exchange("news", WARREN_FANOUT), NULL, text, strlen(text), NULL,
                                  &reached));
    printf("subscribers reached: %zu\n", reached);
  } else if (strcmp(role, "log") == 0 && count == 2) {
    check(warren_exchange_publish(exchange("logs", WARREN_DIRECT), words[0], text, strlen(text),
                                  NULL, NULL));
  } else if (strcmp(role, "report") == 0 && count == 2) {
    check(warren_exchange_publish(exchange("sites", WARREN_TOPIC), words[0], text, strlen(text),
                                  NULL, NULL));
  } else if (strcmp(role, "call") == 0 && count == 1) {
    warren_delivery* reply;
    check(warren_call(queue("greet"), text, strlen(text), WARREN_DEFAULT, &reply));
    print(reply, NULL);
    check(warren_delivery_close(reply));
  } else {
    return 0;
  }
  return 1;
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  if (argc >= 2) {
    check(warren_connect(NULL, &mq));
    if (receive(argv[1], argv + 2) || transmit(argv[1], argv + 2, argc - 2)) {
      return warren_client_close(mq);
    }
  }
  fprintf(stderr, "usage: example-c ROLE [WORD...], with a role from the top of patterns.c\n");
  return 2;
}
