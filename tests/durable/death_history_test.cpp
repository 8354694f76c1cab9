#include <array>
#include <random>
#include <thread>

#include "durable/host.hpp"

namespace warren::test {
namespace {

/// Dead letters as a queue declared over AMQP has them.
DeadLetter droppable(std::string_view exchange, std::optional<std::string_view> key = {}) {
  DeadLetter target = DeadLetter::exchange(exchange, key);
  target.may_drop = true;
  return target;
}

Delivery await_letter(const Queue& queue) {
  auto consumer = queue.consumer();
  return next(consumer);
}

std::map<std::string, Value> death_of(const Value& entry) {
  const Table fields = entry.as_table();
  return {fields.begin(), fields.end()};
}

std::vector<Value> deaths_of(const Delivery& letter) {
  return Value(Header{{}, letter.header("x-death").value(), HeaderType::array}).as_array();
}

/// Such as "jobs rejected 2", the latest first.
Texts summary_of(const Delivery& letter) {
  Texts lines;
  for (const Value& entry : deaths_of(letter)) {
    auto death = death_of(entry);
    lines.push_back(death["queue"].text() + ' ' + death["reason"].text() + ' ' +
                    death["count"].text());
  }
  return lines;
}

bool has_buried(const Queue& queue, std::size_t count) {
  return eventually([&] { return queue.stats().dead_lettered == count; });
}

using DeathHistory = DaemonTest;

TEST_F(DeathHistory, SaysAllThatRabbitMqDoesAndMovingBackUndoesIt) {
  const Queue jobs = mq.queue("jobs", {.dead_letter = DeadLetter::exchange("morgue", "new")})
                         .bind(mq.direct("in"), "old");
  const Queue graves = mq.queue("graves").bind(mq.direct("morgue"), "new");
  const Queue by_other_key = mq.queue("other").bind(mq.direct("morgue"), "cc");
  const Value cc = Value::array({"cc"});
  const std::array<std::string_view, 2> more_keys{"cc", "bcc"};
  const auto start = static_cast<std::uint64_t>(std::time(nullptr));
  mq.direct("in").publish("old", "1",
                          {.headers = {cc.named("CC"), {"x-amqp-expiration", "3600000"}},
                           .ttl = 1h,
                           .priority = 3,
                           .more_keys = more_keys});
  await_letter(jobs).reject();

  Delivery letter = await_letter(graves);
  EXPECT_EQ(letter.exchange(), "morgue");
  EXPECT_EQ(letter.key(), "new");
  EXPECT_EQ(letter.priority(), 3);
  EXPECT_EQ(letter.header("CC"), cc.text());
  EXPECT_FALSE(letter.header("x-amqp-expiration"));
  auto death = death_of(deaths_of(letter).at(0));
  EXPECT_EQ(death["time"].type(), HeaderType::timestamp);
  EXPECT_GE(death["time"].as_uint(), start);
  death.erase("time");
  EXPECT_EQ(death, (std::map<std::string, Value>{{"count", std::int64_t{1}},
                                                 {"reason", "rejected"},
                                                 {"queue", "jobs"},
                                                 {"exchange", "in"},
                                                 {"routing-keys", Value::array({"old", "cc"})},
                                                 {"original-expiration", "3600000"}}));
  for (const std::string prefix : {"x-first-death-", "x-last-death-"}) {
    EXPECT_EQ(letter.header(prefix + "queue"), "jobs");
    EXPECT_EQ(letter.header(prefix + "reason"), "rejected");
    EXPECT_EQ(letter.header(prefix + "exchange"), "in");
  }
  EXPECT_EQ(by_other_key.stats().published, 0U);

  letter.release();
  EXPECT_EQ(graves.move_back(), 1U);
  const Message back = jobs.peek(1).at(0);
  EXPECT_EQ(back.exchange, "in");
  EXPECT_EQ(back.key, "old");
  EXPECT_EQ(back.priority, 3);
  EXPECT_EQ(back.headers, (Table{{"CC", cc}}));
}

TEST_F(DeathHistory, GoesByEveryKeyThroughHeadersChainsAndAlternates) {
  const Exchange morgue = mq.direct("morgue", {.internal = true, .alternate = "sorter"});
  const Queue jobs =
      mq.queue("jobs", {.dead_letter = DeadLetter::exchange("morgue")}).bind(mq.fanout("in"));
  const Queue first = mq.queue("first").bind(morgue, "a");
  const Queue chained = mq.queue("chained").bind(mq.topic("far").bind(morgue, "b"), "#");
  const Queue sorted = mq.queue("sorted").bind(mq.headers("sorter"), Match::all_with_x,
                                               {{"x-last-death-reason", "rejected"}});
  const std::array<std::string_view, 1> more_keys{"b"};
  mq.exchange("in").publish("a", "by two keys", {.more_keys = more_keys});
  mq.exchange("in").publish("c", "by its history");
  await_letter(jobs).reject();
  await_letter(jobs).reject();
  ASSERT_TRUE(has_buried(jobs, 2));
  EXPECT_EQ(drain(first), Texts{"by two keys"});
  EXPECT_EQ(drain(chained), Texts{"by two keys"});
  EXPECT_EQ(drain(sorted), Texts{"by its history"});
}

TEST_F(DeathHistory, CountsTheRoundsOfARetryLoop) {
  const Queue jobs = mq.queue("jobs", {.dead_letter = droppable("", "wait")});
  mq.queue("wait", {.ttl = 1ms, .dead_letter = droppable("", "jobs")});
  jobs.publish("1");
  for (int round = 0; round < 3; ++round) {
    await_letter(jobs).reject();
  }
  const Delivery letter = await_letter(jobs);
  EXPECT_EQ(summary_of(letter), (Texts{"wait expired 3", "jobs rejected 3"}));
  EXPECT_EQ(letter.header("x-first-death-queue"), "jobs");
  EXPECT_EQ(letter.header("x-last-death-queue"), "wait");
  EXPECT_FALSE(letter.redelivered());
}

TEST_F(DeathHistory, EndsACycleThatNoConsumerIsIn) {
  const Queue watcher = mq.queue("watcher").bind(mq.fanout("back"));
  const Queue a =
      mq.queue("a", {.ttl = 1ms, .dead_letter = droppable("", "b")}).bind(mq.fanout("back"));
  const Queue b = mq.queue("b", {.ttl = 1ms, .dead_letter = droppable("back")});
  a.publish("1");
  ASSERT_TRUE(has_buried(b, 1));
  EXPECT_EQ(a.stats().published, 1U);
  EXPECT_EQ(summary_of(await_letter(watcher)), (Texts{"b expired 1", "a expired 1"}));

  const Queue own = mq.queue(
      "own", {.overflow = Overflow::drop_oldest, .max_messages = 1, .dead_letter = droppable("")});
  publish_all(own, {"1", "2"});
  ASSERT_TRUE(has_buried(own, 1));
  EXPECT_EQ(own.stats().dropped, 1U);
  EXPECT_EQ(drain(own), Texts{"2"});
}

TEST_F(DeathHistory, KeepsWhatACycleWouldDropUnlessItMayDrop) {
  mq.queue("b", {.ttl = 1ms, .dead_letter = "a"});
  mq.queue("a", {.ttl = 1ms, .dead_letter = "b"}).publish("1");
  EXPECT_EQ(summary_of(await_letter(mq.queue("b.dead"))), (Texts{"b expired 1", "a expired 1"}));
}

TEST_F(DeathHistory, LetsSpentAttemptsGoRoundUnlessItMayDrop) {
  const Queue jobs = mq.queue("jobs", {.max_attempts = 1, .dead_letter = DeadLetter::exchange("")});
  jobs.publish("1");
  await_letter(jobs).retry();
  EXPECT_EQ(summary_of(await_letter(jobs)), Texts{"jobs delivery_limit 1"});

  const Queue strict = mq.queue("strict", {.max_attempts = 1, .dead_letter = droppable("")});
  strict.publish("1");
  await_letter(strict).retry();
  ASSERT_TRUE(has_buried(strict, 1));
  EXPECT_EQ(strict.stats().published, 1U);
}

TEST_F(DeathHistory, TakesUpWhatAPublisherWroteAndLeavesOutNonsense) {
  const Queue jobs = mq.queue("jobs");
  const Value earlier = Value::table({{"queue", "x"}, {"reason", "expired"}});
  const Value own = Value::table({{"queue", "jobs"}, {"reason", "rejected"}, {"count", 4}});
  const std::vector<std::pair<Value, Texts>> cases{
      {"not an array", {"jobs rejected 1"}},
      {Value::array({7, Value::table({{"queue", 1}}), Value::array({})}), {"jobs rejected 1"}},
      {Value::array({earlier, own, earlier}), {"jobs rejected 5", "x expired 2"}}};
  for (const auto& [written, expected] : cases) {
    jobs.publish("1", {.headers = {written.named("x-death")}});
    await_letter(jobs).reject();
    Delivery letter = await_letter(mq.queue("jobs.dead"));
    EXPECT_EQ(summary_of(letter), expected);
    letter.ack();
  }
}

TEST_F(DeathHistory, LosesItsOldestEntriesWhenItGrowsLong) {
  std::vector<Value> entries;
  entries.reserve(2000);
  for (const std::string& queue : numbers(1, 2000)) {
    entries.push_back(Value::table({{"queue", queue}, {"reason", "expired"}}));
  }
  mq.queue("jobs").publish("1", {.headers = {Value::array(entries).named("x-death")}});
  await_letter(mq.queue("jobs")).reject();
  const Delivery letter = await_letter(mq.queue("jobs.dead"));
  EXPECT_LE(letter.header("x-death")->size(), 32 * kib);
  const Texts summary = summary_of(letter);
  EXPECT_EQ(summary.at(0), "jobs rejected 1");
  EXPECT_EQ(summary.at(500), "500 expired 1");
}

using DeadLetterRoutes = DaemonTest;

TEST_F(DeadLetterRoutes, ThatMayDropLoseWhatNoQueueTakesAndMakeNoQueue) {
  const Queue jobs = mq.queue("jobs", {.dead_letter = droppable("morgue")});
  auto bury = [&, count = std::size_t{0}](std::string_view body) mutable {
    jobs.publish(body);
    await_letter(jobs).reject();
    ASSERT_TRUE(has_buried(jobs, ++count));
  };
  bury("there is no exchange");
  const Fanout morgue = mq.fanout("morgue");
  bury("there is no binding");
  EXPECT_EQ(jobs.stats().dropped, 2U);
  EXPECT_EQ(mq.exchanges("morgue").at(0).unroutable, 1U);

  const Queue one = mq.queue("one", {.overflow = Overflow::reject, .max_messages = 1}).bind(morgue);
  const Queue small = mq.queue("small", {.max_bytes = 64 * kib}).bind(morgue);
  bury("1");
  bury("2");
  bury(noise(mib));
  EXPECT_EQ(drain(one), Texts{"1"});
  EXPECT_EQ(one.stats().dropped, 2U);
  EXPECT_EQ(drain(small), numbers(1, 2));
  EXPECT_EQ(small.stats().dropped, 1U);
  EXPECT_EQ(queue_names(mq), (Texts{"jobs", "one", "small"}));
}

TEST_F(DeadLetterRoutes, CarryOnWhatOverflowsTheirTarget) {
  const Queue last = mq.queue("last");
  mq.queue("refuses",
           {.overflow = Overflow::dead_letter, .max_messages = 1, .dead_letter = "last"});
  mq.queue("pushes",
           {.overflow = Overflow::drop_oldest, .max_messages = 1, .dead_letter = "refuses"});
  const Queue jobs = mq.queue("jobs", {.ttl = 1ms, .dead_letter = "pushes"});
  publish_all(jobs, numbers(1, 3));
  const Delivery letter = await_letter(last);
  EXPECT_EQ(letter.text(), "2");
  EXPECT_EQ(summary_of(letter), (Texts{"refuses maxlen 1", "pushes maxlen 1", "jobs expired 1"}));
}

TEST_F(DeadLetterRoutes, KeepTheOrderOfRejectionsThatRaceTheDaemon) {
  constexpr int count = 20'000;
  const Queue jobs = mq.queue("jobs");
  publish_all(jobs, numbers(1, count));
  auto consumer = jobs.consumer();
  std::vector<Delivery> held;
  while (Delivery message = consumer.try_receive()) {
    held.push_back(std::move(message));
  }
  for (Delivery& message : held) {
    message.reject();
  }
  auto dead = mq.queue("jobs.dead").consumer();
  EXPECT_TRUE(take(dead, count) == numbers(1, count));
}

TEST_F(DeadLetterRoutes, KeepTheOrderOfSeveralPublishers) {
  const Queue jobs = mq.queue("jobs");
  auto dead = mq.queue("jobs.dead").consumer();
  std::array publishers{jobs.publisher(), jobs.publisher(), jobs.publisher()};
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): so that it can be repeated
  for (const std::string& body : numbers(1, 2000)) {
    publishers.at(random() % publishers.size()).publish(body);
  }
  daemon.suspend();
  for (auto consumer = jobs.consumer(); Delivery message = consumer.try_receive();) {
    message.reject();
  }
  daemon.resume();
  EXPECT_TRUE(take(dead, 2000) == numbers(1, 2000));
}

/// No consumer comes for these, so each waits for ever unless the daemon sees to it.
class UnaskedExpiry : public DaemonTest {
 public:
  /// Long enough for the daemon to have stopped looking at the queue.
  static void let_it_rest() { std::this_thread::sleep_for(150ms); }

  QueueOptions options{.dead_letter = "late"};
  Consumer late = mq.queue("late").consumer();
};

TEST_F(UnaskedExpiry, EndsAMessageThatComesBack) {
  const Queue jobs = mq.queue("jobs", options);
  auto consumer = jobs.consumer();
  jobs.publish("1", {.ttl = 100ms});
  if (Delivery message = consumer.try_receive()) {  // On a slow machine it has expired already.
    let_it_rest();
    message.release();
  }
  EXPECT_EQ(take(late, 1), Texts{"1"});
}

TEST_F(UnaskedExpiry, EndsAMessageThatAConsumerOrAGetUncovers) {
  for (const bool gets : {false, true}) {
    const Queue jobs = mq.private_queue(options);
    auto consumer = gets ? Consumer() : jobs.consumer();
    jobs.publish("lasts");
    jobs.publish("behind it", {.ttl = 1ms});
    let_it_rest();
    const Delivery first = gets ? jobs.get() : consumer.try_receive();
    EXPECT_EQ(first.text(), "lasts");
    EXPECT_EQ(take(late, 1), Texts{"behind it"});
  }
}

TEST_F(UnaskedExpiry, EndsTheFirstMessageOfAPriorityQueue) {
  options.max_priority = 5;
  const Queue jobs = mq.queue("jobs", options);
  jobs.publish("lasts", {.priority = 1});
  jobs.publish("urgent", {.ttl = 1ms, .priority = 5});
  EXPECT_EQ(take(late, 1), Texts{"urgent"});
  EXPECT_EQ(drain(jobs), Texts{"lasts"});
}

}  // namespace
}  // namespace warren::test
