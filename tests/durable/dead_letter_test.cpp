#include <set>

#include "durable/host.hpp"

namespace warren::test {
namespace {

/// Rejects the messages that are ready.
void reject_all(const Queue& queue, std::string_view reason = {}) {
  auto consumer = queue.consumer();
  while (Delivery message = consumer.try_receive()) {
    message.reject(reason);
  }
}

bool has_moved(const Queue& queue, std::size_t count) {
  return eventually([&] { return queue.stats().dead_lettered == count; });
}

void bury_all(const Queue& queue, const Texts& bodies) {
  const std::size_t before = queue.stats().dead_lettered;
  publish_all(queue, bodies);
  reject_all(queue);
  ASSERT_TRUE(has_moved(queue, before + bodies.size()));
}

using DeadLetters = DaemonTest;

TEST_F(DeadLetters, GoToAQueueOfTheirOwnWithAllThatTheyHadAndTheReason) {
  const Queue jobs = mq.queue("jobs").bind(mq.topic("sites"), "#");
  mq.topic("sites").publish(
      "a.org", "bad",
      {.correlation_id = "7", .content_type = "text/plain", .headers = {{"a", "b"}}});
  auto consumer = jobs.consumer();
  next(consumer).retry(0s);
  EXPECT_EQ(queue_names(mq), Texts{"jobs"}) << "it is made when it is needed";
  next(consumer).reject("no such site");
  ASSERT_TRUE(has_moved(jobs, 1));

  const Delivery letter = mq.existing_queue("jobs.dead").consumer().try_receive();
  EXPECT_EQ(letter.text(), "bad");
  EXPECT_EQ(letter.exchange(), "sites");
  EXPECT_EQ(letter.key(), "a.org");
  EXPECT_EQ(letter.correlation_id(), "7");
  EXPECT_EQ(letter.content_type(), "text/plain");
  EXPECT_EQ(letter.header("a"), "b");
  EXPECT_EQ(letter.header("x-last-death-reason"), "rejected");
  EXPECT_EQ(letter.header("x-dead-reason"), "no such site");
  EXPECT_EQ(letter.header("x-last-death-queue"), "jobs");
  EXPECT_EQ(letter.header("x-dead-attempts"), "2");
  EXPECT_EQ(letter.attempt(), 1U);
  EXPECT_FALSE(letter.redelivered());
  const QueueStats stats = jobs.stats();
  EXPECT_EQ(stats.ready + stats.held + stats.acked + stats.dropped, 0U);
  EXPECT_EQ(stats.requeued, 1U);
}

TEST_F(DeadLetters, KeepLargeBodiesSharedLoansAndTheLargestProperties) {
  const Fanout frames = mq.fanout("frames");
  const Queue jobs = mq.queue("jobs").bind(frames);
  mq.queue("other").bind(frames);
  const Texts sent{noise(5 * mib), noise(mib, 1), "small"};
  const std::string value = noise(128 * kib - 1);
  auto publisher = frames.publisher();
  jobs.publish(sent[0]);
  lend(publisher, sent[1]);
  jobs.publish(sent[2], {.headers = {{"h", value}}});
  reject_all(jobs, std::string(499, 'x') + "é");
  ASSERT_TRUE(has_moved(jobs, 3));

  const Queue dead = mq.queue("jobs.dead");
  EXPECT_TRUE(bodies_in(dead) == sent);
  const auto headers = dead.peek(3).at(2).headers;
  EXPECT_TRUE(headers.at(0).second == value);
  EXPECT_EQ(headers.at(5).second, std::string(499, 'x')) << "no character is split";
  EXPECT_EQ(dead.move_back(), 3U);
  EXPECT_TRUE(drain(jobs) == sent);
}

TEST_F(DeadLetters, OfAQueueWithTheLongestNameGoToAnother) {
  for (const std::string& name : {std::string(255, 'a'), std::string(250, 'b') + ".dead"}) {
    bury_all(mq.queue(name), {"1"});
    EXPECT_EQ(bodies_in(mq.queue(name)), Texts());
  }
  EXPECT_EQ(queue_names(mq),
            (Texts{std::string(250, 'a') + ".dead", std::string(255, 'a'),
                   std::string(249, 'b') + ".dead", std::string(250, 'b') + ".dead"}));
}

TEST_F(DeadLetters, GoToANamedQueueAndEachBackToItsOwn) {
  const Queue first = mq.queue("first", {.dead_letter = "failed"});
  const Queue second = mq.queue("second", {.dead_letter = "failed"});
  bury_all(first, {"1", "2"});
  bury_all(second, {"3"});
  const Queue failed = mq.existing_queue("failed");
  EXPECT_EQ(failed.move_back(1), 1U);
  EXPECT_EQ(failed.move_back(), 2U);
  EXPECT_EQ(failed.move_back(), 0U);
  EXPECT_EQ(drain(first), (Texts{"1", "2"}));
  const Delivery back = second.consumer().try_receive();
  EXPECT_EQ(back.key(), "second");
  EXPECT_EQ(back.attempt(), 1U);
  EXPECT_TRUE(back.headers().empty());
}

TEST_F(DeadLetters, GoThroughAnExchangeByTheirKeyOrElseToTheirOwnQueue) {
  const Queue jobs = mq.queue("jobs", {.dead_letter = DeadLetter::exchange("morgue")});
  bury_all(jobs, {"before there is an exchange"});
  const Exchange sites = mq.topic("sites");
  jobs.bind(sites, "#");
  const Queue orgs = mq.queue("orgs").bind(mq.topic("morgue"), "*.org");
  const Queue watcher = mq.topic("morgue").subscribe({"a.*", "jobs"});
  sites.publish("a.org", "to both");
  sites.publish("b.com", "to neither");
  jobs.publish("by the queue's name");
  reject_all(jobs);
  ASSERT_TRUE(has_moved(jobs, 4));
  EXPECT_EQ(drain(orgs), Texts{"to both"});
  EXPECT_EQ(drain(watcher), (Texts{"to both", "by the queue's name"}));
  EXPECT_EQ(drain(mq.queue("jobs.dead")), (Texts{"before there is an exchange", "to neither"}));
}

TEST_F(DeadLetters, WaitForRoomAndHoldUpNothing) {
  const Queue dead = mq.queue("jobs.dead", {.overflow = Overflow::reject, .max_messages = 2});
  const Queue jobs = mq.queue("jobs");
  publish_all(jobs, numbers(1, 5));
  reject_all(jobs, "why");
  ASSERT_TRUE(eventually([&] { return daemon.log().find("wait there") != std::string::npos; }));
  ASSERT_TRUE(has_moved(jobs, 2));
  EXPECT_EQ(bodies_in(jobs), numbers(3, 5));
  EXPECT_EQ(jobs.peek(1).at(0).standing, Message::Standing::dead);
  jobs.publish("good");
  EXPECT_EQ(drain(jobs), Texts{"good"});

  auto consumer = dead.consumer();
  for (const std::string& expected : numbers(1, 5)) {
    Delivery letter = next(consumer);
    EXPECT_EQ(letter.text(), expected);
    EXPECT_EQ(letter.header("x-dead-reason"), "why");
    EXPECT_FALSE(letter.redelivered());
    letter.ack();
  }
}

TEST_F(DeadLetters, OfAPrivateQueueAreDroppedUnlessItNamesAPlace) {
  const Queue plain = mq.private_queue();
  plain.publish("1");
  reject_all(plain);
  EXPECT_EQ(plain.stats().dropped, 1U);
  EXPECT_EQ(queue_names(mq), Texts{plain.name()});

  // The queue goes with its handle, which may be before the daemon has heard of the death.
  std::optional careful = mq.private_queue({.max_attempts = 1, .dead_letter = "failed"});
  careful->publish("2");
  daemon.suspend();
  careful->consumer().try_receive().retry();
  careful.reset();
  daemon.resume();
  auto consumer = mq.queue("failed").consumer();
  EXPECT_EQ(take(consumer, 1), Texts{"2"});
}

TEST_F(DeadLetters, ThatDieAgainHaveEachHeaderOnce) {
  bury_all(mq.queue("jobs"), {"1"});
  reject_all(mq.queue("jobs.dead"), "again");
  auto consumer = mq.queue("jobs.dead.dead").consumer();
  const Delivery letter = next(consumer);
  EXPECT_EQ(letter.headers().size(), 9U);
  EXPECT_EQ(letter.header("x-last-death-queue"), "jobs.dead");
  EXPECT_EQ(letter.key(), "jobs");
}

TEST_F(DeadLetters, AreNotLostWhenTheirConsumerOrTheDaemonIsKilled) {
  constexpr int count = 30'000;
  const Queue jobs = mq.queue("jobs", {.max_attempts = 0});
  const Queue dead = mq.queue("jobs.dead");
  publish_all(jobs, numbers(1, count));
  for (int round = 1; round <= 10; ++round) {
    const Child consumer([&](const Channel& test) {
      auto own = daemon.connect().queue("jobs").consumer();
      for (int rejected = 0; Delivery message = own.try_receive(); ++rejected) {
        message.reject("why");
        if (rejected == 1000) {
          test.send();
        }
      }
      test.send();
    });
    consumer.receive();
    daemon.restart();
  }
  ASSERT_TRUE(eventually([&] {
    reject_all(jobs, "why");
    return jobs.stats().dead_lettered == count;
  }));

  std::set<std::string> seen;
  auto consumer = dead.consumer();
  while (Delivery letter = consumer.try_receive()) {
    ASSERT_EQ(letter.header("x-dead-reason"), "why");
    ASSERT_TRUE(seen.emplace(letter.text()).second || letter.redelivered()) << letter.text();
    letter.ack();
  }
  EXPECT_EQ(seen.size(), std::size_t{count});
  EXPECT_EQ(jobs.stats().ready + jobs.stats().held, 0U);
}

using DurableDeadLetters = HostTest;

TEST_F(DurableDeadLetters, AreAsDurableAsTheirQueue) {
  mq.queue("early.dead");
  for (const Queue& queue :
       {mq.queue("jobs", durable), mq.queue("early", durable), mq.queue("passing")}) {
    bury_all(queue, {"1"});
  }
  confirm_and_reboot();
  EXPECT_EQ(queue_names(mq), (Texts{"early", "early.dead", "jobs", "jobs.dead"}));
  EXPECT_EQ(bodies_of("early.dead"), Texts{"1"});
  EXPECT_EQ(bodies_of("jobs"), Texts());
  EXPECT_EQ(mq.queue("jobs.dead").move_back(), 1U);
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), Texts{"1"});
  EXPECT_EQ(bodies_of("jobs.dead"), Texts());
}

TEST_F(DurableDeadLetters, ThatAreWaitingForRoomComeBackInTheirQueue) {
  mq.queue("jobs.dead", {.durable = true, .max_messages = 1}).publish("in the way");
  mq.queue("jobs", durable).publish("1");
  reject_all(mq.queue("jobs"));
  confirm_and_reboot();
  EXPECT_EQ(drain(mq.queue("jobs")), Texts{"1"});
}

using Move = DaemonTest;

TEST_F(Move, TakesOnlyWhatIsReadyAndKeepsOrderAndProperties) {
  const Queue from = mq.queue("from");
  const Queue to = mq.queue("to");
  publish_all(from, {"held", "delayed", "1"});
  from.publish("2", {.reply_to = "replies"});
  auto consumer = from.consumer();
  const Delivery held = next(consumer);
  next(consumer).retry(1h);
  EXPECT_EQ(from.move_to(to, 0), 0U);
  EXPECT_EQ(from.move_to(to), 2U);
  EXPECT_EQ(bodies_in(from), (Texts{"held", "delayed"}));
  EXPECT_EQ(to.peek(2).at(1).reply_to, "replies");
  EXPECT_EQ(to.move_to(to), 2U) << "it ends, though the queue never empties";
  EXPECT_EQ(bodies_in(to), (Texts{"1", "2"}));
}

TEST_F(Move, LeavesWhatDoesNotFitAndSaysHowManyWent) {
  for (const Overflow overflow : {Overflow::reject, Overflow::skip}) {
    const Queue from = mq.private_queue();
    const Queue to = mq.private_queue({.overflow = overflow, .max_messages = 2});
    publish_all(from, numbers(1, 4));
    EXPECT_ERROR(from.move_to(to), Errc::full, to.name(), "2 messages were moved");
    EXPECT_EQ(drain(to), numbers(1, 2));
    EXPECT_EQ(from.peek(1).at(0).attempt, 1U);
    EXPECT_EQ(drain(from), numbers(3, 4));
  }
}

TEST_F(Move, BackLeavesWhatHasNowhereToGo) {
  bury_all(mq.queue("jobs"), {"orphan"});
  mq.queue("jobs").remove();
  EXPECT_ERROR(mq.queue("jobs.dead").move_back(), Errc::not_found, "jobs");
  EXPECT_EQ(drain(mq.queue("jobs.dead")), Texts{"orphan"});
  mq.queue("jobs.dead").publish("alive");
  EXPECT_ERROR(mq.queue("jobs.dead").move_back(), Errc::invalid_argument, "not a dead letter");
  EXPECT_EQ(drain(mq.queue("jobs.dead")), Texts{"alive"});
}

}  // namespace
}  // namespace warren::test
