#include <algorithm>
#include <thread>

#include "durable/journal_bytes.hpp"

namespace warren::test {
namespace {

using DurableQueue = HostTest;

TEST_F(DurableQueue, ComesBackInOrderAndMarkedWhileOthersDoNot) {
  publish_all(mq.queue("jobs", durable), numbers(1, 3000));
  mq.queue("empty", durable);
  mq.queue("passing").publish("gone");
  mq.queue("refused", {.durable = false}).publish("gone");
  confirm_and_reboot();

  EXPECT_EQ(queue_names(mq), (Texts{"empty", "jobs"}));
  const Queue jobs = mq.existing_queue("jobs");
  jobs.publish("new");
  auto consumer = jobs.consumer();
  for (const std::string& expected : numbers(1, 3000)) {
    Delivery message = next(consumer);
    ASSERT_EQ(message.text(), expected);
    ASSERT_TRUE(message.redelivered());
    message.ack();
  }
  EXPECT_FALSE(next(consumer).redelivered());
}

TEST_F(DurableQueue, KeepsTheLargestPropertiesAndAnyBytesInNames) {
  const std::string name = noise(255, 1);
  const std::string key = noise(255, 2);
  const std::string value = noise(127 * kib);
  mq.queue(name, durable).bind(mq.direct(key), key);
  mq.direct(key).publish(key, "", {.correlation_id = name, .headers = {{"", ""}, {key, value}}});
  confirm_and_reboot();

  auto consumer = mq.existing_queue(name).consumer();
  const Delivery message = next(consumer);
  EXPECT_EQ(message.text(), "");
  EXPECT_EQ(message.exchange(), key);
  EXPECT_EQ(message.key(), key);
  EXPECT_EQ(message.correlation_id(), name);
  EXPECT_EQ(message.headers().size(), 2U);
  EXPECT_TRUE(message.header(key) == value);
}

TEST_F(DurableQueue, KeepsOptionsThatALaterDeclarationSets) {
  mq.queue("jobs", {.durable = true, .ttl = forever});
  mq.confirm();
  mq.queue("jobs", {.max_attempts = 0});
  confirm_and_reboot();
  EXPECT_EQ(mq.queues("jobs").at(0).options,
            (QueueOptions{.durable = true, .ttl = forever, .max_attempts = 0}));
  EXPECT_ERROR(mq.queue("jobs", {.durable = false}), Errc::conflict, "durable");
}

TEST_F(DurableQueue, CannotBePrivateOrExclusive) {
  EXPECT_ERROR(mq.private_queue(durable), Errc::invalid_argument, "durable");
  mq.queue("jobs", durable);
  EXPECT_ERROR(mq.queue("jobs", {.exclusive = true}), Errc::invalid_argument, "durable");
}

TEST_F(DurableQueue, BringsBackOnlyItsOwnBindingsAndTheirExchanges) {
  const Queue jobs = mq.queue("jobs", durable);
  jobs.bind(mq.topic("sites"), "*.org").bind(mq.direct("changed"), "old");
  mq.queue("passing").bind(mq.topic("sites"), "#").bind(mq.fanout("others"));
  mq.direct("unused");
  mq.confirm();
  mq.exchange("changed").remove();
  jobs.bind(mq.fanout("changed"));
  confirm_and_reboot();

  EXPECT_EQ(mq.bindings(),
            (std::vector<Binding>{{"changed", "jobs", ""}, {"sites", "jobs", "*.org"}}));
  EXPECT_EQ(mq.exchange("changed").type(), ExchangeType::fanout);
  EXPECT_ERROR(mq.exchange("others"), Errc::not_found);
  EXPECT_ERROR(mq.exchange("unused"), Errc::not_found);
  EXPECT_EQ(mq.exchange("sites").publish("a.org", "up"), 1U);
}

TEST_F(DurableQueue, KeepsTheOrderAcrossProducers) {
  const Queue jobs = mq.queue("jobs", durable);
  std::array publishers{jobs.publisher(), jobs.publisher(),
                        host.connect().queue("jobs").publisher()};
  std::minstd_rand dice;
  for (const std::string& text : numbers(1, 20'000)) {
    const std::size_t who = dice() % 4;
    who < publishers.size() ? publishers.at(who).publish(text) : jobs.publish(text);
  }
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), numbers(1, 20'000));
}

TEST_F(DurableQueue, HasOnlyWhatWasNotFinishedWith) {
  const Queue jobs = mq.queue("jobs", durable);
  publish_all(jobs, {"acked", "held", "delayed", "acked later", "released", "spent", "ready"});
  mq.confirm();
  auto consumer = jobs.consumer();
  next(consumer).ack();
  const Delivery held = next(consumer);
  next(consumer).retry(1h);
  next(consumer).ack();
  Delivery released = next(consumer);
  jobs.consumer({.ack = Ack::on_receive}).try_receive();
  released.release();
  confirm_and_reboot();

  EXPECT_EQ(bodies_of("jobs"), (Texts{"held", "delayed", "released", "ready"}));
  for (const Message& message : mq.queue("jobs").peek(10)) {
    EXPECT_EQ(message.standing, Message::Standing::ready) << "a delay starts again";
    EXPECT_EQ(message.attempt, 1U);
  }
}

TEST_F(DurableQueue, ForgetsWhatWasPurgedOrPushedOut) {
  const Queue purged = mq.queue("purged", durable);
  const Queue newest =
      mq.queue("newest", {.durable = true, .overflow = Overflow::drop_oldest, .max_messages = 2});
  mq.confirm();
  publish_all(purged, numbers(1, 100));
  publish_all(newest, {"1", "2"});
  ASSERT_TRUE(comes_to_rest(host));
  purged.purge();
  newest.publish("3");
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("purged"), Texts());
  EXPECT_EQ(bodies_of("newest"), (Texts{"2", "3"}));
}

TEST_F(DurableQueue, ForgetsADelayedMessageHoweverItEnds) {
  const Queue jobs = mq.queue("jobs", durable);
  auto consumer = jobs.consumer();
  // The ack has the journal look at the block, and find only messages that wait.
  const auto delay = [&](Timeout time) {
    publish_all(jobs, {"acked", "delayed"});
    mq.confirm();
    Delivery first = next(consumer);
    next(consumer).retry(time);
    first.ack();
    mq.confirm();
  };
  const auto stored = [&] {
    mq.confirm();
    return stored_bodies(host.synced_journal(), "jobs");
  };
  delay(50ms);
  take(consumer, 1);
  EXPECT_EQ(stored(), Texts());

  delay(1h);
  jobs.publish("later");
  EXPECT_EQ(stored(), (Texts{"delayed", "later"}));
  take(consumer, 1);
  EXPECT_EQ(stored(), Texts{"delayed"});
  jobs.purge();
  EXPECT_EQ(stored(), Texts());
}

TEST_F(DurableQueue, KeepsBodiesAndLoansOfEverySize) {
  auto publisher = mq.queue("jobs", durable).publisher();
  Texts sent;
  for (const std::size_t size : {1UL, 100UL, 1025UL, 16 * kib, 64 * kib + 1, 300 * kib, 3 * mib}) {
    publisher.publish(sent.emplace_back(noise(size, 1)));
    lend(publisher, sent.emplace_back(noise(size, 2)));
  }
  confirm_and_reboot();

  auto consumer = mq.queue("jobs").consumer();
  for (std::size_t index = 0; index < sent.size(); ++index) {
    Delivery message = next(consumer);
    EXPECT_TRUE(message.text() == sent[index]) << index;
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(message.bytes().data()) % (index % 2 ? 64 : 16), 0U);
    message.ack();
  }
}

TEST_F(DurableQueue, KeepsALoanThatItSharesWithOtherQueues) {
  const Fanout frames = mq.fanout("frames");
  const Queue first = mq.queue("first", durable).bind(frames);
  mq.queue("second", durable).bind(frames);
  mq.queue("passing").bind(frames);
  const Texts sent{noise(mib, 1), noise(mib, 2)};
  auto publisher = frames.publisher();
  EXPECT_EQ(lend(publisher, sent[0]) + lend(publisher, sent[1]), 6U);
  ASSERT_FALSE(std::filesystem::is_empty(host.dir() / "loans"));
  first.consumer().try_receive().ack();
  confirm_and_reboot();
  EXPECT_TRUE(bodies_of("first") == Texts{sent[1]});
  EXPECT_TRUE(bodies_of("second") == sent);
}

TEST_F(DurableQueue, ComesBackWholeWhenItWasFull) {
  const Queue bytes = mq.queue("bytes", {.durable = true, .max_bytes = 64 * kib});
  const std::size_t count = fill(bytes, noise(100));
  // A requeued message takes a queue past its max_messages.
  const Queue few = mq.queue("few", {.durable = true, .max_messages = 1});
  few.publish("1");
  const Delivery held = few.consumer().try_receive();
  few.publish("2");
  confirm_and_reboot();
  EXPECT_EQ(drain(mq.queue("few")), (Texts{"1", "2"}));
  EXPECT_EQ(drain(mq.queue("bytes")), Texts(count, noise(100)));
  EXPECT_GE(fill(mq.queue("bytes"), noise(100)), count / 2) << "its room is back too";
}

TEST_F(DurableQueue, ThatTurnsDurableLaterKeepsWhatItHad) {
  const Queue jobs = mq.queue("jobs").bind(mq.fanout("news"));
  auto publisher = jobs.publisher();
  for (const std::string& text : numbers(1, 1000)) {
    publisher.publish(text);
  }
  auto consumer = jobs.consumer();
  take(consumer, 500);
  host.connect().queue("jobs", durable);
  publisher.publish("1001");
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), numbers(501, 1001));
  EXPECT_EQ(mq.bindings(), (std::vector<Binding>{{"news", "jobs", ""}}));
}

TEST_F(DurableQueue, StaysDeletedAndLeavesNothingToAnotherOfItsName) {
  for (const char* name : {"deleted", "reborn", "passing", "deserted"}) {
    mq.queue(name, durable).bind(mq.fanout("news")).publish("old");
  }
  mq.confirm();
  for (const char* name : {"deleted", "reborn", "passing"}) {
    mq.queue(name).remove();
  }
  mq.queue("reborn", durable).publish("new");
  mq.queue("passing").publish("new");
  mq.queue("deserted", {.auto_delete = true}).consumer();
  ASSERT_TRUE(eventually([&] { return queue_names(mq).size() == 2; }));
  confirm_and_reboot();
  EXPECT_EQ(queue_names(mq), Texts{"reborn"});
  EXPECT_EQ(bodies_of("reborn"), Texts{"new"});
  EXPECT_TRUE(mq.bindings().empty());
}

TEST_F(DurableQueue, IsAdoptedFromMemoryWhenOnlyTheDaemonRestarts) {
  const Queue jobs = mq.queue("jobs", durable);
  publish_all(jobs, {"acked meanwhile", "kept"});
  mq.confirm();
  host.daemon().kill();
  jobs.consumer().try_receive().ack();
  jobs.publish("published meanwhile");
  host.boot();
  EXPECT_EQ(bodies_in(jobs), (Texts{"kept", "published meanwhile"}));
  EXPECT_FALSE(jobs.peek(1).at(0).redelivered);
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), (Texts{"kept", "published meanwhile"}));
}

TEST_F(DurableQueue, IsWrittenWithNoConfirmByADaemonThatIsToldToStop) {
  const Queue jobs = mq.queue("jobs", durable);
  host.daemon().suspend();
  publish_all(jobs, numbers(1, 100));
  host.daemon().signal(SIGTERM);
  host.daemon().resume();
  EXPECT_EQ(host.daemon().wait(), 0);
  mq = host.reboot();
  EXPECT_EQ(bodies_of("jobs"), numbers(1, 100));
}

TEST_F(DurableQueue, ComesBackFromTheJournalAfterAReset) {
  mq.queue("jobs", durable).publish("kept");
  mq.queue("passing").publish("gone");
  mq.confirm();
  mq = host.boot({"--reset"});
  EXPECT_EQ(queue_names(mq), Texts{"jobs"});
  EXPECT_EQ(bodies_of("jobs"), Texts{"kept"});
}

TEST_F(DurableQueue, LosesNothingThatAFastWorkerForwards) {
  constexpr int count = 20'000;
  const std::array stages{mq.queue("third", durable), mq.queue("second", durable),
                          mq.queue("first", durable)};
  publish_all(stages[2], numbers(0, count - 1));
  mq.confirm();
  std::vector<std::string> journals;
  // This ignores nothing, and only takes copies of the file.
  host.disk().ignore([&](const DiskCall& call) {
    if (call.kind == DiskCall::Kind::sync && journals.size() < 12) {
      journals.push_back(read_file(host.journal()));
    }
    return false;
  });
  std::array consumers{stages[1].consumer(), stages[2].consumer()};
  for (int number = 0; number < count; ++number) {
    for (const std::size_t to : {1, 0}) {
      Delivery message = next(consumers.at(to));
      stages.at(to).publish(message.bytes());
      message.ack();
    }
    if (number % 2000 == 0) {
      mq.confirm_async(forever, [](const std::optional<Error>&) {});
    }
  }
  mq.confirm();
  host.disk().ignore({});

  ASSERT_FALSE(journals.empty());
  for (const std::string& journal : journals) {
    std::vector<char> seen(count);
    for (const Queue& stage : stages) {
      for (const std::string& body : stored_bodies(journal, stage.name())) {
        seen.at(std::stoi(body)) = 1;
      }
    }
    EXPECT_EQ(std::count(seen.begin(), seen.end(), 1), count);
  }
}

}  // namespace
}  // namespace warren::test
