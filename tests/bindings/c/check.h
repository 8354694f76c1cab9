/* Each test has a broker of its own, a client `mq`, and a queue "q" with a consumer. */
#ifndef CHECK_H
#define CHECK_H

#include <string.h>
#include <warren/warren.h>

/* Reached only when a test is about to fail. */
#define PATIENCE WARREN_SECONDS(60)

extern const char* broker_dir;
extern warren_client* mq;
extern warren_queue* queue;
extern warren_consumer* consumer;

void check_at(int holds, const char* text, const char* file, int line);
#define CHECK(condition) check_at(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == WARREN_OK)
/* The message must have `words`. */
#define FAILS(call, code, words) CHECK((call) == (code) && strstr(warren_error_message(), words))

#define RUN(test) run_test(#test, test)
void run_test(const char* name, void (*test)(void));

int equals(warren_view view, const char* text);
int has_body(warren_delivery* delivery, const char* text);
warren_properties properties_of(warren_delivery* delivery);
warren_stats stats_of(warren_queue* of);
void publish(warren_queue* to, const char* text);
/* The next message of a queue, which must come and have this body. */
warren_delivery* expect(warren_queue* from, const char* text);

void test_handlers(void);
void test_messages(void);
void test_misuse(void);
void test_options(void);
void test_threads(void);

#endif
